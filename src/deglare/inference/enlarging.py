"""Carrying glare from a shrunk picture up to the picture itself, without blurring it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deglare.inference.grids import box_mean, enlarged
from deglare.inference.levels import shrunk_window
from deglare.inference.tiling import Window
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes


@dataclass(frozen=True)
class ShrunkGlare:
    step: int
    brightness: Planes
    glare: Planes
    probability: Planes
    response: Planes
    """How much of the fine detail is glare: all of a sparkle's, none of the print under a smooth veil."""

    @classmethod
    def of(cls, step: int, image: Planes, glare: Planes, probability: Planes) -> Self:
        brightness, strength = with_channels(image, 1), with_channels(glare, 1)
        detail, glare_detail = (planes - box_mean(planes, 3) for planes in (brightness, strength))
        response = box_mean(detail * glare_detail, 3) / (box_mean(detail**2, 3) + 5e-5)
        return cls(step, brightness, glare, probability, response.clip(0, 1))

    def add_to(self, glare: Planes, probability: Planes, image: Planes, window: Window) -> None:
        """Join this to the findings in one window, in place, taking the glare's edges from `image`."""
        shrunk = shrunk_window(window, self.step)

        def enlarge(planes: Planes) -> Planes:
            return enlarged(planes[:, *shrunk], self.step)[:, : image.shape[1], : image.shape[2]]

        detail = with_channels(image, 1) - enlarge(self.brightness)
        detail *= enlarge(self.response)
        wide = enlarge(self.glare)
        wide += detail
        np.maximum(glare, np.minimum(wide, image, out=wide), out=glare)
        np.maximum(probability, enlarge(self.probability), out=probability)
