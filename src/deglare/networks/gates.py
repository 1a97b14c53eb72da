"""Where a correction may apply. Each gate is N x 1 x H x W in 0..1, and exactly 0 away from its cause."""

from torch import Tensor
from torch.nn import functional

CELL = 8
"""Heights and widths must be multiples of this."""


def ramp(values: Tensor, start: float, end: float) -> Tensor:
    return ((values - start) / (end - start)).clamp(0, 1)


def near_highlights(probability: Tensor) -> Tensor:
    """1 around a sure highlight, fading to 0 within 44 pixels."""
    return _spread(ramp(functional.max_pool2d(probability, CELL), 0.5, 0.8), CELL, 3)


def near_guide(guide: Tensor, threshold: float) -> Tensor:
    """1 where any channel of `guide` is well above `threshold`, fading to 0 within 18 pixels."""
    sure = functional.max_pool2d(guide, CELL // 2).amax(1, keepdim=True)
    return _spread(ramp(sure, threshold, 0.75 * threshold + 0.25), CELL // 2, 2)


def _spread(cells: Tensor, side: int, reach: int) -> Tensor:
    """Dilate by `reach` cells, blur, and enlarge each cell to `side` pixels."""
    dilated = functional.max_pool2d(cells, 2 * reach + 1, 1, reach)
    faded = functional.avg_pool2d(dilated, 3, 1, 1, count_include_pad=False)
    gate: Tensor = functional.interpolate(faded, scale_factor=float(side), mode="bilinear")
    return gate
