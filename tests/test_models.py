"""One contract for every architecture and every shipped model."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from pictures import ball, load, psnr, save
from safetensors.torch import load_file, save_file
from skimage import data

import deglare
from deglare import extras
from deglare.inference.backends import OnnxBackend, TorchBackend
from deglare.networks.dinov2 import load_backbone
from deglare.networks.predictor import Outputs, predictor_for
from deglare.networks.storage import ARCHITECTURES, load_network
from deglare.training.recipe import Recipe
from deglare.training.recipes import RECIPES
from deglare.weights.catalog import SHIPPED, locate
from deglare.weights.graphs import lent_tensors

ODD_SIZES = [(1, 1), (3, 50), (37, 61), (64, 64), (131, 97)]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("size", ODD_SIZES[:3])
def test_every_architecture_keeps_the_contract(architecture, size):
    network = ARCHITECTURES[architecture]().eval()
    assert type(network)(**json.loads(json.dumps(network.config))).config == network.config
    image = torch.rand(2, network.input_spec.channels, *size)
    with torch.no_grad():
        outputs = predictor_for(network)(image)
    assert outputs.diffuse.shape == outputs.raw.shape == image.shape
    assert outputs.probability.shape == (2, 1, *size)
    assert outputs.attention.shape[2:] == size
    assert all(((output >= 0) & (output <= 1)).all() for output in outputs[:4])
    assert (outputs.diffuse <= image).all()


def assert_graph_matches_weights(files, weights):
    exported, original = OnnxBackend(files), TorchBackend(weights, "cpu")
    assert exported.spec == original.spec
    for size in ODD_SIZES + [(300, 700)] * original.spec.guided:
        image = np.moveaxis(ball(*size), 2, 0)[: original.spec.channels] / np.float32(255)
        outputs = (backend(*Outputs._fields, image=image) for backend in (exported, original))
        for ours, theirs in zip(*outputs, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=5e-4)
    assert b".py" not in files.graph.read_bytes().replace(b"pytorch", b"")[:100_000]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_graph_and_its_export_match_pytorch(command, name):
    assert command("export", name, "-o", "model.onnx").code == 0
    for files in (locate(name), locate("model.onnx")):
        assert_graph_matches_weights(files, locate(name).weights)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_fresh_export_matches_pytorch(command, name):
    weights = locate(name).weights
    assert command("export", weights, "-o", "model.onnx").code == 0
    assert_graph_matches_weights(locate("model.onnx"), weights)


@pytest.mark.parametrize("name", [name for name, model in SHIPPED.items() if model.guided])
def test_the_shipped_stages_and_upsampler_match_pytorch(name):
    staged, original = deglare.Remover(name, "cpu"), deglare.Remover(locate(name).weights, "cpu")
    force = np.hypot(*np.ogrid[-20:180, -30:570]) < 12
    for image, options in ((data.coffee(), {}), (data.coffee()[:200], {"force": force}), (data.page(), {})):
        ours, theirs = staged(image, **options), original(image, **options)
        np.testing.assert_allclose(ours.diffuse.astype(int), theirs.diffuse, atol=1)
        assert (ours.mask != theirs.mask).mean() < 1e-4
    assert staged(data.coffee()).mask.any()


@pytest.mark.parametrize("name", ["fast", "mspat"])
def test_the_restorer_is_not_loaded_without_need(name):
    remover = deglare.Remover(name, "cpu")
    remover(data.page() if name == "fast" else ball())
    assert list(remover._model.guided._sessions) == locate("fast").stages[:1]


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_graphs_hold_no_copy_of_the_tensors_that_they_can_borrow(name):
    files = locate(name)
    tensors = [
        each.tobytes() for each in lent_tensors(*files.lenders()).values() if np.count_nonzero(each) > 255
    ]
    for content in map(Path.read_bytes, (files.graph, *files.stages)):
        assert len(content) < 1e6
        assert not any(each in content for each in tensors)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_come_from_their_recipe(name):
    header = load_network(locate(name).weights)[1]
    recipe = RECIPES[SHIPPED[name].recipe]
    assert Recipe.from_json(header.training["recipe"]).to_json() == recipe.to_json()
    assert header.training["step"] == recipe.length


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_an_error():
    with pytest.raises(deglare.OptionError, match="no CUDA GPU"):
        deglare.Remover(device="cuda")


def test_shipped_weights_are_small():
    assert sum(path.stat().st_size for path in locate("fast").weights.parent.glob("*.*")) < 35e6


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("channels", [slice(3), 1])
def test_every_shipped_model_reduces_glare_in_colour_and_gray(name, channels):
    image, truth = ball(97, 131)[..., channels], ball(97, 131, glare=False)[..., channels]
    assert psnr(deglare.remove(image, model=name).diffuse, truth) > psnr(image, truth) + 3


def test_heat_maps_have_one_panel_for_each_recursion(command):
    save("a.png")
    assert (
        command("detect", "a.png", "-o", "masks", "--heatmaps", "heat", "--model", "attention-gan").code == 0
    )
    heat = load("heat/a.png").sum(2)
    assert heat.shape == (96, 4 * 128)
    assert heat[48, 3 * 128 + 64] > heat[5, 3 * 128 + 5] + 100


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 3}, "newer than this release"),
        ({"architecture": "other"}, "unknown architecture"),
        ({"config": {"detector": "other"}}, "not the weights of"),
        ({"input_spec": None}, "no valid header"),
    ],
)
def test_foreign_weights_are_refused(tmp_path, change, words):
    weights = locate("fast").weights
    header = json.loads(load_network(weights)[1].to_metadata()["deglare"])
    save_file(load_file(weights), tmp_path / "w.safetensors", {"deglare": json.dumps(header | change)})
    with pytest.raises(deglare.ModelError, match=words):
        deglare.Remover(tmp_path / "w.safetensors")


def test_the_backbone_loads_from_a_users_folder(tmp_path, monkeypatch):
    expected = deglare.remove(ball(), model="best").diffuse
    load_backbone().save_pretrained(tmp_path / "dino")
    monkeypatch.setenv("DEGLARE_BACKBONE", str(tmp_path / "dino"))
    np.testing.assert_array_equal(deglare.Remover("best")(ball()).diffuse, expected)
    save_file({"embeddings.cls_token": torch.zeros(1, 1, 768)}, tmp_path / "dino/model.safetensors")
    with pytest.raises(deglare.ModelError, match=r"does not load with .*dino"):
        deglare.Remover("best")
    (tmp_path / "dino/model.safetensors").write_text("broken")
    for model in ("best", locate("best").weights):
        with pytest.raises(deglare.ModelError, match=r"dino.*: cannot be loaded"):
            deglare.Remover(model)
    monkeypatch.setenv("DEGLARE_BACKBONE", str(tmp_path / "missing"))
    with pytest.raises(deglare.ModelError, match="is not a folder"):
        deglare.Remover("best")


def test_best_names_its_extra(monkeypatch):
    monkeypatch.setitem(extras.MODULES, "best", ("not_installed",))
    monkeypatch.delenv("DEGLARE_BACKBONE", raising=False)
    with pytest.raises(deglare.MissingExtraError, match="'best' extra"):
        deglare.Remover("best")
