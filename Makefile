PYTHON ?= python3

.PHONY: demo test lint

# The plain install, on the example photo.
demo: .venv/.installed
	.venv/bin/deglare remove examples/coffee.jpg -o coffee-deglared.jpg --overwrite
	@echo "Compare examples/coffee.jpg with coffee-deglared.jpg"

# One thread each, or the processes' PyTorch threads would spin against one another.
test: .venv-dev/.installed
	OMP_NUM_THREADS=1 .venv-dev/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv-dev/.installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[dev]'
	touch $@
