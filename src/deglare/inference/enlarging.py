"""Carrying glare from a shrunk picture up to the picture itself, without blurring it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deglare.inference.grids import box_mean, enlarged
from deglare.inference.levels import shrunk_window
from deglare.inference.tiling import Window
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes

BAND = 48
"""Rows at once: few enough to stay in the cache."""


@dataclass(frozen=True)
class ShrunkGlare:
    step: int
    layers: Planes
    """An offset for each colour, then the response and the probability.

    The glare is the offset plus the response times the picture. So the response is how much of the fine
    detail is glare: all of a sparkle's, none of the print under a veil.
    """

    @classmethod
    def of(
        cls, step: int, image: Planes, glare: Planes, probability: Planes, share: Planes | int = 1
    ) -> Self:
        brightness, strength = with_channels(image, 1), with_channels(glare, 1)
        detail, glare_detail = (planes - box_mean(planes, 3) for planes in (brightness, strength))
        response = box_mean(detail * glare_detail, 3) / (box_mean(detail**2, 3) + 5e-5)
        response = response.clip(0, 1) * share
        return cls(step, np.concatenate([glare * share - response * image, response, probability]))

    def add_to(self, glare: Planes, probability: Planes, image: Planes, window: Window) -> None:
        """Join this to the findings in one window, in place, taking the glare's edges from `image`."""
        height, width = image.shape[1:]
        for top in range(0, height, BAND):
            rows = slice(top, min(top + BAND, height))
            band = slice(window[0].start + rows.start, window[0].start + rows.stop), window[1]
            shrunk = shrunk_window(band, self.step)
            # A band borrows a row from each neighbour, so that they join without a seam.
            first = max(shrunk[0].start - 1, 0)
            skipped = (shrunk[0].start - first) * self.step
            large = enlarged(self.layers[:, first : shrunk[0].stop + 1, shrunk[1]], self.step)
            large = large[:, skipped : skipped + rows.stop - top, :width]
            wide, (response, likelihood) = large[:-2], large[-2:]
            wide += response * image[:, rows]
            # Inside wide glare, the finer level has no clean surface in sight. It keeps only its own glints.
            own_glint = np.maximum(probability[0, rows] - likelihood, 0)
            glare[:, rows] *= np.maximum(np.minimum(1.3 - 25 * wide[len(wide) // 2], 1), own_glint)
            np.maximum(glare[:, rows], np.minimum(wide, image[:, rows], out=wide), out=glare[:, rows])
            np.maximum(probability[:, rows], likelihood, out=probability[:, rows])
