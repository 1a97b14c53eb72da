import pytest
import torch

from deglare.data.pairs import Pairs
from deglare.networks.base import Prediction
from deglare.training.objectives.fill import FillObjective


def losses_and_pull(objective, *errors):
    """For flat gray pictures, each predicted with one RGB error."""
    truth = torch.full((len(errors), 3, 16, 16), 102 / 255)
    one = torch.ones_like(truth[:, :1])
    pairs = Pairs.pack(truth, truth, 0 * truth, mask=0 * one, mask_trust=one, trust=one)
    error = torch.tensor(errors, requires_grad=True)
    losses = objective.losses(Prediction(truth + error[..., None, None], truth, one, one, one), pairs, None)
    sum(losses.values()).backward()
    return losses, error.grad.abs().sum(1)


@pytest.mark.parametrize(("relative", "ratio"), [(False, 1), (True, 5)])
def test_a_relative_loss_pulls_harder_on_the_picture_with_less_error(relative, ratio):
    _, (small, large) = losses_and_pull(FillObjective(relative=relative), [0.02] * 3, [0.18] * 3)
    assert small / large == pytest.approx(ratio, rel=0.01)


def test_the_colour_loss_sees_hue_and_not_brightness():
    objective = FillObjective(colour_weight=1)
    assert losses_and_pull(objective, [0.1] * 3)[0]["colour"].item() == pytest.approx(0, abs=1e-6)
    assert losses_and_pull(objective, [0.15, 0, -0.15])[0]["colour"].item() == pytest.approx(0.1)
