"""A network as users run it: any size in, and no change away from the highlights that it finds."""

from typing import NamedTuple

from torch import Tensor, nn, sym_max
from torch.nn import functional

from deglare.networks.base import Network

CELL = 8
REACH_CELLS = 3


class Outputs(NamedTuple):
    """Each is N x C x H x W at the input's size, in 0..1."""

    diffuse: Tensor
    """Never brighter than the input, and equal to it away from the highlights."""
    probability: Tensor
    raw: Tensor
    """The network's own diffuse picture, as its paper would score it."""
    attention: Tensor


class Predictor(nn.Module):
    """Takes N x C x H x W pictures in 0..1. `export` writes this module, so both back ends share it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Outputs:
        height, width = image.shape[2:]
        needs = self.network.needs
        multiple = max(needs.size_multiple, CELL)
        bottom, right = (
            (sym_max(side, needs.smallest) + multiple - 1) // multiple * multiple - side
            for side in (height, width)
        )
        padding = (0, right, 0, bottom)

        def crop(maps: Tensor) -> Tensor:
            return maps.narrow(2, 0, height).narrow(3, 0, width)

        prediction = self.network(functional.pad(image, padding, mode="replicate"))
        raw, probability = crop(prediction.diffuse).clamp(0, 1), crop(prediction.mask_logit).sigmoid()
        nearness = crop(_near_highlights(functional.pad(probability, padding)))
        gate = _ramp(crop(prediction.extent_logit).sigmoid(), 0.1, 0.3) * nearness
        return Outputs(image - gate * (image - raw).relu(), probability, raw, crop(prediction.attention))


def _near_highlights(probability: Tensor) -> Tensor:
    """1 around a sure highlight, fading smoothly to exactly 0 within 44 pixels."""
    sure = _ramp(functional.max_pool2d(probability, CELL), 0.5, 0.8)
    reach = functional.max_pool2d(sure, 2 * REACH_CELLS + 1, 1, REACH_CELLS)
    faded = functional.avg_pool2d(reach, 3, 1, 1, count_include_pad=False)
    nearness: Tensor = functional.interpolate(faded, scale_factor=float(CELL), mode="bilinear")
    return nearness


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)
