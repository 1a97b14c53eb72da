PYTHON ?= python3

MODELS ?= best fast mspat attention-gan
SHARED ?= ../shared

.PHONY: demo test test-lowest lint graphs speed gpu

# The plain install, on the example photo.
demo: .venv/.installed
	.venv/bin/deglare remove examples/coffee.jpg -o coffee-deglared.jpg --overwrite
	@echo "Compare examples/coffee.jpg with coffee-deglared.jpg"

# One thread each, or the processes' PyTorch threads would spin against one another.
test: .venv-dev/.installed
	OMP_NUM_THREADS=1 .venv-dev/bin/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

# The quick tests that need no extra, with the oldest libraries that pyproject.toml allows.
test-lowest: .venv-lowest/.installed
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q -p no:cacheprovider -k 'not heic and not public_files' \
		tests/test_data_loss.py tests/test_folders.py tests/test_forking.py tests/test_formats.py

lint: .venv-dev/.installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy

# The shipped graphs, from the shipped .safetensors files.
graphs: .venv-dev/.installed
	printf '%s\n' $(MODELS) | OMP_NUM_THREADS=1 xargs -P 2 -n 1 .venv-dev/bin/python -m deglare.networks.export

speed: .venv-dev/.installed
	.venv-dev/bin/python benchmarks/speed.py --photos $(SHARED)/data/real/spots/input \
		--clean $(SHARED)/data/real/clean-camera/input --clips $(SHARED)/data/hard --probe $(SHARED)/probe

# For a machine with an NVIDIA GPU. tests/test_devices.py rehearses it on the CPU.
gpu: .venv-gpu/.installed
	.venv-gpu/bin/python benchmarks/gpu.py --output gpu.md

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install --quiet --editable '.[dev]'
	touch $@

# The two builds of ONNX Runtime share their files, so one must go before the other comes.
.venv-gpu/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-gpu
	.venv-gpu/bin/pip install --quiet --editable '.[train]'
	.venv-gpu/bin/pip uninstall --quiet --yes onnxruntime
	.venv-gpu/bin/pip install --quiet onnxruntime-gpu
	touch $@

# The test tools come second, at their newest, and leave what is installed alone. pyvips has no wheel.
.venv-lowest/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct \
		--only-binary :all: --no-binary deglare,pyvips --editable .
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest hypothesis pytest tifffile
	touch $@
