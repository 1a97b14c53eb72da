"""GPUs, and PyTorch in a worker pool, imitated on the CPU."""

import multiprocessing
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import torch
from pictures import ball, files_in, psnr, save
from skimage import data

import deglare
from deglare.inference import backends, tensors
from deglare.inference.applying import Settings
from deglare.networks import devices
from deglare.networks.predictor import GuidedPredictor
from deglare.weights.catalog import SHIPPED, locate
from deglare.weights.graphs import ACCELERATORS, CPU, CUDA, open_graph, runtime


def test_a_gpu_without_kernels_is_passed_over_or_named(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.choose_device("auto").type == "cpu"
    with pytest.raises(deglare.OptionError, match=r"cannot run on this GPU \(CUDA error: no kernel image"):
        devices.choose_device("cuda")


def test_a_gpu_out_of_memory_fails_one_picture_only(command, monkeypatch):
    forward = GuidedPredictor.forward

    def small_only(self, image, marks):
        if image.shape[2] > 100:
            raise torch.OutOfMemoryError
        return forward(self, image, marks)

    monkeypatch.setattr(GuidedPredictor, "forward", small_only)
    save("in/a.png", ball(200, 200)), save("in/b.png")
    call = command("remove", "in", "-o", "out", "--model", locate("fast").weights)
    assert "a.png: not enough memory" in call.err
    assert files_in("out") == ["b.png"]


def remove_in_worker(model):
    return bool(deglare.remove(ball(), model=model, device="cpu").mask.any())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_takes_arrays_or_names_spawn():
    weights = locate("fast").weights
    assert all(map(remove_in_worker, ("fast", weights)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(remove_in_worker, ["fast"]).get(60)
        with pytest.raises(deglare.DeglareError, match="spawn"):
            pool.apply_async(remove_in_worker, [weights]).get(60)


class Accelerated:
    """A CPU session that says it is on `provider`, and passes its outputs through `fault`."""

    def __init__(self, session, provider, fault, runs):
        self.session, self.provider, self.fault, self.runs = session, provider, fault, runs
        self.get_modelmeta = session.get_modelmeta

    def get_providers(self):
        return [self.provider, CPU] if self.fault else [CPU]

    def run(self, *arguments):
        self.runs.append(self.provider)
        return [self.fault(each) for each in self.session.run(*arguments)]


@pytest.fixture
def install(monkeypatch):
    """Lists a provider as installed, and returns a list that grows with each run on it."""

    def install(name, fault=lambda output: output):
        def opened(graph, tensors, threads, provider=CPU):
            session = open_graph(graph, tensors, threads)
            return session if provider == CPU else Accelerated(session, provider, fault, runs)

        runs = []
        monkeypatch.setattr(runtime(), "get_available_providers", lambda: [name, CPU])
        monkeypatch.setattr(backends, "open_graph", opened)
        return runs

    return install


@pytest.mark.parametrize("provider", ACCELERATORS)
def test_a_working_provider_is_used_unless_the_cpu_is_asked_for(install, remover, provider):
    runs = install(provider)
    deglare.Remover(device="cpu")(ball())
    assert not runs
    accelerated = deglare.Remover(device="cuda" if provider == CUDA else "auto")
    runs.clear()
    np.testing.assert_array_equal(accelerated(ball()).diffuse, remover(ball()).diffuse)
    assert runs == [provider] * 2


def crash(_):
    raise RuntimeError("no kernel image\nmore")


@pytest.mark.parametrize("model", ["fast", "attention-gan"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (None, "libraries are missing"),
        (crash, "no kernel image)"),
        (lambda output: output * 0.9, "not the CPU's"),
        (lambda output: output * np.nan, "not the CPU's"),
    ],
)
def test_a_faulty_provider_is_passed_over_and_named(install, caplog, model, fault, words):
    expected = deglare.remove(ball(), model=model, device="cpu").diffuse
    runs = install(CUDA, fault)
    remover = deglare.Remover(model)
    runs.clear()
    np.testing.assert_array_equal(remover(ball()).diffuse, expected)
    assert not runs
    assert f"{CUDA} is passed over" in caplog.text
    assert words in caplog.text


def test_a_provider_out_of_memory_fails_one_picture_only(install, command):
    def small_only(output):
        if output.shape[2] > 100:
            raise RuntimeError("Failed to allocate memory for requested buffer of size 1")
        return output

    install(CUDA, small_only)
    save("in/a.png", ball(200, 200)), save("in/b.png")
    assert "a.png: not enough memory" in command("remove", "in", "-o", "out").err
    assert files_in("out") == ["b.png"]


def test_a_batch_stays_on_its_device():
    """A tensor on `meta` has no values, so any step through the host would raise."""
    batch = torch.empty(2, 3, 600, 800, dtype=torch.uint8, device="meta")
    result = deglare.Remover()(batch, strength=0.5, within=np.ones((600, 800)))
    assert all(getattr(result, field.name).is_meta for field in fields(result))
    assert (result.diffuse.shape, result.diffuse.dtype) == (batch.shape, batch.dtype)
    assert result.mask.shape == (2, 600, 800)


@pytest.mark.parametrize(("dtype", "channels"), [(torch.uint8, 3), (torch.float32, 3), (torch.float16, 1)])
def test_a_device_gives_what_the_host_gives(remover, dtype, channels):
    image = torch.tensor(data.coffee()[:300]).movedim(2, 0)[-channels:]
    white = 255 if dtype == torch.uint8 else 1
    image, within = (image.double() * white / 255).to(dtype), np.tile(np.arange(600) > 20, (300, 1))
    host = remover(image, strength=0.8, threshold=0.4, within=within)
    predictor = tensors.predictor_on(image.device, locate("fast").weights)
    settings = Settings(0.8, 0.4, within * np.uint8(255))
    ours = tensors.on_device(image, predictor, tensors.plain_white(image, None), settings)
    assert host.mask.any()
    assert psnr(*(each.diffuse.double().numpy() * 255 / white for each in (ours, host))) > 45
    assert torch.equal(ours.diffuse[ours.specular == 0], image[ours.specular == 0])
    assert not ours.specular[..., :21].any()
    assert (ours.specular == 0).float().mean() > 0.5
    assert torch.equal(ours.clipped, host.clipped)
    for name in ("mask", "guessed"):
        assert (getattr(ours, name) != getattr(host, name)).sum() < 0.1 * getattr(host, name).sum()
    for field in fields(ours):
        assert getattr(ours, field.name).dtype == getattr(host, field.name).dtype


@pytest.mark.parametrize(
    "image", [torch.full((3, 4, 4), 2.0), torch.full((3, 4, 4), torch.nan), torch.zeros(4, 4, 4)]
)
def test_tensors_that_need_an_encoding_are_left_to_the_host(image):
    assert tensors.plain_white(image, None) is None


def test_make_gpu_rehearses_on_the_cpu(tmp_path):
    script = Path(__file__).parents[1] / "benchmarks/gpu.py"
    subprocess.run([sys.executable, script, "--rehearse", "--output", tmp_path / "gpu.md"], check=True)
    rows = [line for line in (tmp_path / "gpu.md").read_text().splitlines() if line.startswith("| `")]
    assert [row.split("`")[1] for row in rows] == list(SHIPPED)
    assert all(row.count(" dB") == 3 for row in rows)
    assert all(float(row.split("|")[-2]) >= 0 for row in rows)
