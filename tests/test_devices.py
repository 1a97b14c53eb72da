"""What can go wrong on a GPU, or with PyTorch in a worker pool, imitated on the CPU."""

import multiprocessing

import pytest
import torch
from pictures import ball, files_in, save

import deglare
from deglare.networks import devices
from deglare.networks.predictor import GuidedPredictor
from deglare.weights.catalog import locate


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
