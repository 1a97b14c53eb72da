"""From a shot and an estimate of its diffuse light to a pair. Pictures are H x W x C."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Shot = NDArray[np.uint8]
Light = NDArray[np.float32]
"""Linear, with white at 1."""

GAMMA = 2.2
TO_LIGHT = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


class Pair(NamedTuple):
    name: str
    shot: Shot
    truth: Shot
    """Nowhere brighter than `shot`."""


def without_glare(shot: Shot, estimate: Light, tolerance: float) -> Shot:
    """The shot's own pixels, giving way to `estimate` only where every colour is clearly above it.

    Where the estimate is merely a little off, a network would otherwise learn to change clean pixels.
    `tolerance` is the share by which it may be off.
    """
    diffuse = 255 * estimate.clip(0, 1) ** (1 / GAMMA)
    excess = (shot - diffuse).clip(0)
    # A colour that is near white already has no room to rise, so it says nothing against glare.
    rise = np.where(shot > 250, excess.max(2, keepdims=True), excess).min(2, keepdims=True)
    share = (rise / (tolerance * (70 + diffuse.mean(2, keepdims=True))) - 1).clip(0, 1)
    return np.asarray(np.rint(shot - share * excess), np.uint8)
