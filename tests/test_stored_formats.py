"""What earlier releases stored still opens, removes glare and fine-tunes."""

from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from pictures import ball, psnr, save
from safetensors.torch import load_file

import deglare
from deglare.networks.storage import load_network
from deglare.training import loop
from deglare.training.recipe import Recipe

STORED = Path(__file__).parent / "stored"
FILES = sorted(STORED.glob("weights-format-*/*.safetensors"))


@pytest.mark.parametrize(
    "path", [*FILES, *STORED.glob("weights-format-*/*.onnx")], ids=lambda path: path.name
)
def test_stored_weights_remove_glare(path):
    image, truth = ball(), ball(glare=False)
    assert psnr(deglare.remove(image, model=path).diffuse, truth) > psnr(image, truth) + 3


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_stored_weights_open_whole_and_fine_tune(command, monkeypatch, path):
    network, header = load_network(path)
    stored, loaded = load_file(path), network.state_dict()
    assert stored.keys() == loaded.keys()
    assert all(torch.equal(stored[name], loaded[name]) for name in stored)
    assert Recipe.from_json(header.training["recipe"]).architecture == header.architecture

    monkeypatch.setattr(loop, "export_onnx", lambda weights, target: None)
    save("pairs/input/a.png"), save("pairs/diffuse/a.png", ball(glare=False))
    arguments = ["--data", "pairs", "-o", "run", "--steps", 2, "--batch-size", 2, "--crop-size", 64]
    assert command("train", "fine-tune", "--from", path, *arguments).code == 0
    AcceleratorState._reset_state(reset_partial_state=True)
    assert not np.array_equal(load_file("run/weights.safetensors")["head.weight"], stored["head.weight"])
