from pathlib import Path

import pytest
import torch
from accelerate.state import AcceleratorState
from pictures import save

import deglare
from deglare.networks.resnet_generator import ResNetGenerator
from deglare.training.batches import Sources
from deglare.training.validation import Validation


@pytest.fixture(autouse=True)
def sets(command):
    for folder in ("whole", "other", "split/train", "split/val", "corpus/pairs/mine"):
        save(f"{folder}/input/a.png"), save(f"{folder}/diffuse/a.png")
    save("corpus/photos/a.png")


def validation(sources):
    return Validation(sources.validation, torch.device("cpu"), False, sources)


@pytest.mark.parametrize(
    "sources",
    [
        Sources(Path("whole"), validation=Path("other/../whole")),
        Sources(Path("split"), validation=Path("split/train")),
        Sources(pairs=[Path("whole")], validation=Path("whole")),
        Sources(Path("corpus"), validation=Path("corpus/pairs/mine")),
    ],
)
def test_training_pairs_cannot_validate(sources):
    with pytest.raises(deglare.DataError, match="holds training pairs"):
        validation(sources)


@pytest.mark.parametrize(("data", "held_out"), [("split", "split"), ("whole", "other")])
def test_other_pairs_can(data, held_out):
    sources = Sources(Path(data), validation=Path(held_out))
    assert 0 < validation(sources).psnr(ResNetGenerator(2, 1)) < 100


def test_the_command_stops_before_it_trains(command, request):
    request.addfinalizer(lambda: AcceleratorState._reset_state(reset_partial_state=True))
    arguments = ["--data", "whole", "--validate", "whole", "--steps", 1, "--device", "cpu"]
    assert command("train", "mspat-small", *arguments, "-o", "run").fails_with("holds training pairs")
    assert not Path("run").exists()
