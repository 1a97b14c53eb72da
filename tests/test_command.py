import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pictures import ball, load, psnr, save

from deglare import extras
from deglare.weights.backbone import backbone_folder
from deglare.weights.catalog import SHIPPED

ROOT = Path(__file__).parents[1]


def test_models_lists_the_shipped_models(command):
    assert [line for line in command("models").out.splitlines() if line[0] != " "] == list(SHIPPED)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("remove missing.jpg -o out.jpg", "missing.jpg: no such file"),
        ("remove notes.jpg -o out.jpg", "notes.jpg: not an image"),
        ("remove empty -o out", "no images"),
        ("remove a.png -o notes.jpg/out.png", "cannot be used as a folder"),
        ("remove a.png -o out.png --model slow", "unknown model 'slow'"),
        ("remove a.png -o out.png --model empty", "not a training run"),
        ("remove a.png -o out.png --model notes.jpg", ".safetensors or .onnx"),
        ("remove a.png -o out.png --model bad.onnx", "not an ONNX model"),
        ("remove a.png -o out.png --model bad.safetensors", "not a readable safetensors"),
        ("remove a.png -o out.png --strength 2", "strength must be"),
        ("train slow -o run", "unknown recipe"),
        ("train fast -o run --steps 0", "steps must be"),
        ("train fast -o run --data missing", "no such folder"),
        ("export fast -o a.png", "must end in .onnx"),
        ("export fast -o bad.onnx", "already exists"),
    ],
)
def test_mistakes_get_one_line(command, arguments, words):
    save("a.png")
    Path("empty").mkdir()
    for name in ("notes.jpg", "bad.onnx", "bad.safetensors"):
        Path(name).write_text("text")
    assert command(*arguments.split()).fails_with(words)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("train fast -o run", "train"),
        ("export own.safetensors -o a.onnx", "train"),
        ("render scenes -o out", "train"),
        ("remove a.png -o b.png --device cuda", "torch"),
        ("remove a.png -o b.png --model own.safetensors", "torch"),
    ],
)
def test_a_missing_extra_is_named(command, monkeypatch, arguments, extra):
    save("a.png"), Path("own.safetensors").touch()
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert command(*arguments.split()).fails_with(f"pip install '.[{extra}]'")


def imported_by(arguments, folder):
    """The modules that a run loads. It fails if Python opens a socket."""
    script = (
        "import atexit, os, sys\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and os._exit(9))\n"
        "atexit.register(lambda: print(*sys.modules, os.environ.get('ORT_DISABLE_TELEMETRY')))\n"
        "import deglare.__main__"
    )
    call = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=folder, capture_output=True, check=True
    )
    return call.stdout.decode().splitlines()[-1].split()


def test_help_loads_nothing_heavy(tmp_path):
    assert not {"numpy", "onnxruntime", "torch"} & set(imported_by(["--help"], tmp_path))


def test_the_wheel_works_without_pytorch_or_network(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    # Unpacked into the working folder, it is imported in place of the checkout.
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    save(tmp_path / "photo.jpg", quality=95)
    *modules, telemetry_off = imported_by(
        ["remove", "photo.jpg", "-o", "out.jpg", "--device", "cpu"], tmp_path
    )
    assert "torch" not in modules
    assert telemetry_off == "1"
    assert psnr(load(tmp_path / "out.jpg"), ball(glare=False)) > psnr(ball(), ball(glare=False)) + 8
    assert not {"torch", "onnx", "safetensors"} & set(
        imported_by(["export", "fast", "-o", "a.onnx"], tmp_path)
    )


def test_best_runs_without_pytorch_or_network(tmp_path):
    backbone_folder()
    save(tmp_path / "a.png")
    modules = imported_by(["remove", "a.png", "-o", "b.png", "--model", "best", "--device", "cpu"], tmp_path)
    assert not {"torch", "transformers", "safetensors"} & set(modules)
    assert psnr(load(tmp_path / "b.png"), ball(glare=False)) > psnr(ball(), ball(glare=False)) + 3
