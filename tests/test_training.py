import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from pictures import ball, files_in, psnr, save, white_text
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import deglare
from deglare.data.layouts import open_dataset
from deglare.networks.mobilenet_detector import FrozenDepthwise
from deglare.networks.storage import ARCHITECTURES, describe, read_tensors, write_tensors
from deglare.training import loop
from deglare.training.dataset_batches import DataSetBatches
from deglare.training.muon import Muon
from deglare.training.recipes import RECIPES
from deglare.weights.catalog import SHIPPED, locate

TINY = ["--batch-size", "2", "--crop-size", "32", "--device", "cpu"]


@pytest.fixture(autouse=True)
def pairs(command):
    for number in range(5):
        centre = (15 + 3 * number, 20)
        save(f"pairs/input/{number}.png", ball(40, 48, spot=2, centre=centre))
        save(f"pairs/diffuse/{number}.png", ball(40, 48, spot=2, centre=centre, glare=False))
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def no_export(monkeypatch):
    """Export is slow, and has tests of its own."""
    monkeypatch.setattr(loop, "export_onnx", lambda weights, target: None)


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    network, path = ARCHITECTURES["guided-net"](), Path("untrained.safetensors")
    write_tensors(path, network.state_dict(), describe(network, {"recipe": RECIPES["fast"].to_json()}))
    return path


def same_tensors(first, second):
    first, second = load_file(first), load_file(second)
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_trains(command, name):
    assert command("train", name, "--data", "pairs", "-o", "run", "--steps", 2, *TINY).code == 0
    recipe, trained = RECIPES[name], load_file("run/weights.safetensors")
    torch.manual_seed(recipe.seed)
    for key, initial in ARCHITECTURES[recipe.architecture](**recipe.config).named_parameters():
        if "backbone" in key:
            assert key not in trained
            continue
        assert trained[key].isfinite().all()
        assert "head" not in key or not torch.equal(trained[key], initial.to(trained[key].dtype))
    assert deglare.remove(ball(33, 35), model="run").diffuse.shape == (33, 35, 3)


@pytest.mark.usefixtures("no_export")
def test_training_learns_and_logs(command, untrained):
    assert (
        command(
            "train",
            "fine-tune",
            "--from",
            untrained,
            "--data",
            "pairs",
            "-o",
            "run",
            "--learning-rate",
            2e-3,
            "--steps",
            60,
            "--save-every",
            5,
            *TINY,
        ).code
        == 0
    )
    events = EventAccumulator("run/logs").Reload()
    assert events.Scalars("sample_psnr/result")[-1].value > events.Scalars("sample_psnr/input")[-1].value + 3
    assert "loss/l1" in events.Tags()["scalars"]
    assert events.Tags()["images"] == ["samples"]


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize(
    "recipe", ["restorer --steps 40", "teacher --steps 40", "attention-gan-small --data pairs --epochs 16"]
)
def test_a_killed_run_resumes_exactly(command, recipe):
    arguments = ["train", *recipe.split(), "--save-every", "5", *TINY]
    with subprocess.Popen([sys.executable, "-m", "deglare", *arguments, "-o", "killed"]) as process:
        while process.poll() is None and not Path("killed/weights.safetensors").exists():
            time.sleep(0.005)
        process.kill()
    assert read_tensors(Path("killed/checkpoint.safetensors"))[1].training["step"] < 40
    assert "resuming" in command(*arguments, "-o", "killed").err
    command(*arguments, "-o", "whole")
    assert same_tensors("killed/checkpoint.safetensors", "whole/checkpoint.safetensors")
    assert command(*arguments, "-o", "whole", "--seed", 1).fails_with("this run has seed 0, not 1")


@pytest.mark.usefixtures("no_export")
def test_a_run_in_format_1_opens_and_resumes(command):
    shutil.copytree(Path(__file__).parent / "stored" / "run-format-1", "run")
    assert deglare.remove(ball(), model="run").diffuse.shape == ball().shape
    call = command("train", "fast", "--data", "pairs", "-o", "run", "--device", "cpu")
    assert "resuming after step 2" in call.err
    assert "step 4 of 4" in call.err


def test_two_processes_train_as_one_with_twice_the_batch(command, no_export):
    arguments = ["train", "unet-gan-small", "--data", "pairs", "--steps", "2", *TINY]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run([*launch, "-m", "deglare", *arguments, "-o", "two"], check=True, timeout=240)
    command(*arguments, "-o", "one", "--batch-size", 4)
    (two, header), (one, _) = (read_tensors(Path(run, "checkpoint.safetensors")) for run in ("two", "one"))
    assert header.training["processes"] == 2
    for name in ("network/autoencoder.entry.weight", "critic/0.0.weight"):
        torch.testing.assert_close(two[name], one[name], atol=1e-4, rtol=0)
    # The run ends with a graph, which is all that the plain install needs.
    assert deglare.remove(ball(), model="two/model.onnx").diffuse.shape == ball().shape


@pytest.mark.usefixtures("no_export")
def test_mixed_precision_trains(command):
    for precision in ("bfloat16", "float32"):
        AcceleratorState._reset_state(reset_partial_state=True)
        arguments = ["--data", "pairs", "-o", precision, "--steps", 2, "--precision", precision]
        assert command("train", "restorer", *arguments, *TINY).code == 0
    assert not same_tensors("bfloat16/weights.safetensors", "float32/weights.safetensors")


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("name", SHIPPED)
def test_fine_tuning_starts_from_a_shipped_model(command, name):
    assert (
        command(
            "train", "fine-tune", "--from", name, "--data", "pairs", "-o", "run", "--steps", 2, *TINY
        ).code
        == 0
    )
    before, after = load_file(locate(name).weights), load_file("run/weights.safetensors")
    assert 0 < max((after[key] - before[key]).abs().max() for key in before if key.endswith("weight")) < 0.02
    assert (
        command(
            "train", "fine-tune", "--from", "run", "--data", "pairs", "-o", "again", "--steps", 1, *TINY
        ).code
        == 0
    )


def test_bad_pairs_are_named_before_training(command):
    save("pairs/diffuse/1.png", ball(8, 9))
    Path("pairs/input/3.png").write_text("broken")
    call = command("train", "mspat-small", "--data", "pairs", "-o", "run")
    assert call.fails_with("pairs/diffuse/1.png: is 9 x 8, but pairs/input/1.png is 48 x 40")
    assert "pairs/input/3.png: not an image" in call.err
    assert not Path("run").exists()


def test_a_model_is_never_trained_over(command):
    Path("run").mkdir()
    Path("run/weights.safetensors").write_text("precious")
    assert command("train", "fast", "--data", "pairs", "-o", "run", *TINY).fails_with("holds a model")
    assert files_in("run") == ["weights.safetensors"]


def test_a_set_of_masks_alone_teaches_nothing_about_the_fill():
    save("masks/input/a.png", ball(128, 128))
    save("masks/mask/a.png", (ball(128, 128).min(2) > 200).astype(np.uint8))
    batch = DataSetBatches(
        open_dataset(Path("masks"), "train"),
        replace(RECIPES["fast"], crop_size=128),
        torch.device("cpu"),
        0,
        1,
    ).at(0)
    assert batch.mask.any()
    assert not (batch.loss_weight * batch.mask).any()
    assert batch.mask_weight.all()


def test_varied_pairs_stay_aligned_and_keep_their_clean_pixels():
    recipe = replace(RECIPES["attention-gan-long"], batch_size=40, crop_size=48)
    batch = DataSetBatches(open_dataset(Path("pairs"), "train"), recipe, torch.device("cpu"), 0, 1).at(0)
    glare = batch.image - batch.diffuse
    assert len(batch.diffuse.amax((1, 2, 3)).unique()) > 10
    assert not glare[batch.specular == 0].any()
    unclipped = batch.image < 1
    torch.testing.assert_close(glare[unclipped], batch.specular[unclipped], atol=2 / 255, rtol=0)
    assert glare.mean(1, keepdim=True)[batch.mask > 0].min() > 0.03


@pytest.mark.usefixtures("no_export")
def test_validation_keeps_the_best_step(command):
    # A network without a detector, which starts to act within a few steps.
    torch.manual_seed(0)
    network, untrained = ARCHITECTURES["fill-net"](), Path("untrained.safetensors")
    stored = read_tensors(Path(__file__).parent / "stored/run-format-1/weights.safetensors")[1]
    write_tensors(untrained, network.state_dict(), describe(network, stored.training))
    # These pairs call the highlight part of the surface, so the more a model learns, the worse it does.
    for layer in ("input", "diffuse"):
        save(f"aside/val/{layer}/a.png", ball(40, 48, spot=2))
    arguments = ["--data", "pairs", "--validate", "aside", "--steps", 40, "--save-every", 2]
    assert (
        command(
            "train", "fine-tune", "--from", untrained, "--learning-rate", 2e-3, *arguments, "-o", "run", *TINY
        ).code
        == 0
    )
    scores = {
        event.step: event.value for event in EventAccumulator("run/logs").Reload().Scalars("validation_psnr")
    }
    kept, last = (
        read_tensors(Path(f"run/{name}.safetensors"))[1].training for name in ("weights", "checkpoint")
    )
    assert scores[kept["step"]] == max(scores.values()) > scores[40]
    assert last["step"] == 40


@pytest.mark.usefixtures("no_export")
def test_one_command_runs_every_stage_and_another_model_shares_them(command):
    save("data/photos/a.png"), save("data/photos/b.png", ball(glare=False))
    Path("data/labels").mkdir()
    Path("data/labels/spots.csv").write_text("photo,x,y,height,glare\na.png,64,48,150,1\n")
    arguments = ["--data", "data", "--pairs", "pairs", "--steps", 2, *TINY]
    call = command("train", "fast", "-o", "fast", *arguments)
    assert re.findall(r"stage ([\w-]+)", call.err) == ["teacher", "detector", "cautious-detector", "restorer"]
    assert "1 glare, 1 unlabelled, 7 data set" in call.err
    assert "and 5 given pairs" in call.err
    detector, joined = (
        load_file(f"{run}/weights.safetensors") for run in ("fast/stages/cautious-detector", "fast")
    )
    assert torch.equal(joined["detector.head.weight"], detector["head.weight"].half())

    call = command("train", "best", "-o", "best", "--stages", "fast/stages", *arguments)
    assert (call.code, "stage" in call.err) == (0, False)
    assert command("train", "fast", "--from", "mspat", "-o", "other").fails_with("use fine-tune")
    assert command("train", "mspat", "--data", "pairs", "--pairs", "pairs", "-o", "other").fails_with(
        "--pairs"
    )


@pytest.mark.usefixtures("no_export")
def test_fine_tuning_learns_glare_that_the_stock_detector_misses(command):
    sign = white_text()[:64, :128]
    blank = np.broadcast_to(sign[0, 0], sign.shape)
    save("odd/input/a.png", sign), save("odd/diffuse/a.png", blank)
    assert not deglare.remove(sign).specular.any()
    arguments = ["--data", "odd", "-o", "run", "--steps", 80, "--batch-size", 2, "--crop-size", 64]
    assert command("train", "fine-tune", "--from", "fast", *arguments).code == 0
    assert psnr(deglare.remove(sign, model="run").diffuse, blank) > psnr(sign, blank) + 6


def test_a_checkpoint_that_was_read_is_not_held_open(untrained):
    tensors, _ = read_tensors(untrained)
    assert tensors
    if (maps := Path("/proc/self/maps")).exists():
        assert untrained.name not in maps.read_text()


def test_muon_moves_every_direction_of_a_kernel_alike():
    torch.manual_seed(0)
    kernel = torch.nn.Parameter(torch.zeros(8, 4, 3, 3))
    kernel.grad = torch.randn(8, 4, 3, 3) * torch.logspace(0, -1.5, 8).view(8, 1, 1, 1)
    muon = Muon([kernel], weight_decay=0)
    muon.param_groups[0]["lr"] = 1
    muon.step()
    strengths = torch.linalg.svdvals(kernel.detach().flatten(1)) / (0.2 * 36**0.5)
    assert ((strengths > 0.6) & (strengths < 1.25)).all()
    assert (kernel * kernel.grad).sum() < 0


@pytest.mark.parametrize("stride", [1, 2])
def test_the_quick_depthwise_gradient_is_the_true_one(stride):
    maps, weight, bias = torch.randn(2, 4, 8, 10, requires_grad=True), torch.randn(4, 1, 5, 5), torch.randn(4)
    results = (
        FrozenDepthwise.apply(maps, weight, bias, stride),
        torch.conv2d(maps, weight, bias, stride, 2, 1, 4),
    )
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sin().sum(), maps) for each in results), atol=1e-4, rtol=0
    )
