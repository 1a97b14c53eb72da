import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import deglare
from deglare.cli.app import main

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def remover():
    return deglare.Remover(device="cpu")


@dataclass
class Call:
    code: int
    out: str
    err: str

    def fails_with(self, words):
        """A non-zero exit, and one line that has these words."""
        return self.code != 0 and self.err.count("\n") == 1 and words in self.err


@pytest.fixture
def command(monkeypatch, capfd, tmp_path):
    """Runs `deglare` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["deglare", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Call(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def exported(command, tmp_path):
    """From a shipped model's name to the path of its whole graph."""

    def export(name):
        assert command("export", name, "-o", tmp_path / f"{name}.onnx").code == 0
        return tmp_path / f"{name}.onnx"

    return export
