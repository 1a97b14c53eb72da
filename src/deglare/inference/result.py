"""What one pass over a picture gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deglare.media.picture import Pixels, Planes


@dataclass(frozen=True, eq=False)
class Result:
    diffuse: Pixels
    """The picture without its glare, in the input's shape and dtype. Alpha is untouched."""
    specular: Pixels
    """What was taken out, in the same shape and dtype. Where it is 0, `diffuse` is the input, bit for bit."""
    clipped: NDArray[np.bool_]
    """H x W. Where the sensor saturated."""
    guessed: NDArray[np.bool_]
    """H x W. Where `diffuse` is filled in from around, and not recovered from the pixel."""
    soft_mask: NDArray[np.uint8]
    """H x W. `probability` in 0..255."""
    threshold: float = 0.5

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """H x W. The highlights, without the fading rim that is corrected around each."""
        return self.soft_mask > self._mask_level

    @property
    def _mask_level(self) -> int:
        return int(self.threshold * 255)

    @property
    def has_glare(self) -> bool:
        """Whether anything is in the mask or was removed, as forced glare is without being in it."""
        return bool(self.soft_mask.max() > self._mask_level or self.specular.any())

    @cached_property
    def probability(self) -> NDArray[np.float32]:
        """H x W, in 0..1: how likely each pixel is to be in a highlight."""
        return np.asarray(self.soft_mask / np.float32(255), np.float32)


@dataclass(frozen=True, eq=False)
class Inspection:
    """A network's own outputs, each C x H x W in 0..1."""

    diffuse: Planes
    probability: Planes
    attention: Planes
    """One channel for each recursion. A guided model has its detector's map here."""
