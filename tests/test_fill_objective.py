import pytest
import torch

from deglare.data.pairs import Pairs
from deglare.networks.base import Prediction
from deglare.networks.upsampler import Correction
from deglare.training.objectives.fill import FillObjective


def losses_and_pull(objective, *errors):
    """For flat gray pictures, each predicted with one RGB error."""
    truth = torch.full((len(errors), 3, 16, 16), 102 / 255)
    one = torch.ones_like(truth[:, :1])
    pairs = Pairs.pack(truth, truth, 0 * truth, mask=0 * one, mask_weight=one, loss_weight=one)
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


def erasure_of(glare):
    """The penalty for filling in all of a striped surface under `glare`."""
    truth = (0.3 + 0.1 * (torch.arange(32) % 4 < 2)).expand(1, 3, 32, 32)
    one = torch.ones_like(truth[:, :1])
    image = (truth + glare).clamp_max(1)
    pairs = Pairs.pack(image, truth, image - truth, mask=one, mask_weight=one, loss_weight=one)
    filled = Correction(image, one, truth, one, one, one)
    prediction = Prediction(truth, truth, one, one, one, correction=filled, coarse=filled)
    return FillObjective(erasure_weight=1).losses(prediction, pairs, None)["erasure"].item()


def test_filling_in_costs_only_where_print_still_shows():
    assert erasure_of(0.3) > 0.9
    assert erasure_of(1) == 0


def test_a_labelled_highlight_only_sets_a_ceiling():
    ceiling, one = torch.full((1, 3, 16, 16), 0.4), torch.ones(1, 1, 16, 16)
    pairs = Pairs.pack(ceiling + 0.5, ceiling, ceiling, mask=one, mask_weight=one, loss_weight=0 * one)
    darker, brighter = (
        FillObjective(ceiling_weight=1).losses(
            Prediction(ceiling + change, ceiling, one, one, one), pairs, None
        )
        for change in (-0.2, 0.2)
    )
    assert darker["ceiling"] == darker["l1"] == 0
    assert brighter["ceiling"] > 0.15
