"""What a level learns from its shrunk copy: the glare that is too wide for it, and where to look."""

from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from deglare.inference import screening
from deglare.inference.enlarging import ShrunkGlare
from deglare.inference.grids import box_mean, connected
from deglare.inference.levels import STEP, Level
from deglare.inference.screening import Cells
from deglare.inference.tiling import Window
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes

SHARPNESS = (0.22, 0.4)
"""From a picture that holds no more than its shrunk copy, to one in focus pixel for pixel."""
WIDTHS = (3, 21)
"""At each `SHARPNESS`, how many shrunk pixels across a highlight must be for the shrunk level to speak.

A network reads a sharp picture better at full size, and would mistake shrunk print for glints.
"""
SURE = (0.85, 0.92)
"""Likewise, the mean probability over that width."""
SOFT = 0.31
"""Below this sharpness, a picture at half its size has lost almost nothing."""
LARGE, LARGE_SOFT = 8_000_000, 0.6
"""A camera's full frame is seldom sharp to the pixel, and halving it loses little up to this sharpness."""
FAINT = 0.012


@dataclass(frozen=True)
class Survey:
    wide: ShrunkGlare | None = None
    wide_cells: Cells | None = None
    suspects: Cells | None = None
    """Where to run the network; None is everywhere."""
    at_half_size: bool = False

    @classmethod
    def of(cls, level: Level, image: Planes, glare: Planes, probability: Planes, *, screen: bool) -> Self:
        """From the findings in `image`, which is `level` shrunk."""
        sharpness = (level.edge_strength() / (Level.of(image).edge_strength() + 1e-20)) ** 0.25
        width = int(np.interp(sharpness, SHARPNESS, WIDTHS)) | 1
        survey, patches = cls(), box_mean(probability, width)[0] > np.interp(sharpness, SHARPNESS, SURE)
        if patches.any():
            strength = with_channels(glare, 1)
            patches = connected(strength[0] > FAINT, patches)
            fade = patches * (strength / FAINT - 1).clip(0, 1)
            wide = ShrunkGlare.of(STEP, image, glare, probability * patches, fade)
            survey = cls(wide, screening.cells_of(patches, 1))
        if not screen:
            return survey
        is_soft = sharpness < SOFT
        suspected = (probability[0] > 0.5) & ~patches if is_soft else probability[0] > screening.SUSPICION
        height = screening.SOFT_SPARK if is_soft else screening.SPARK
        # In a dark picture, even the highlights are dim.
        height *= float(np.clip(4 * image.mean(), 0.3, 1))
        suspected |= screening.sparks(image, level.shrunk(np.maximum), height)
        suspects = screening.cells_of(suspected, screening.MARGIN_CELLS)
        halve = sharpness < (LARGE_SOFT if prod(level.size) >= LARGE else SOFT)
        return replace(survey, suspects=suspects, at_half_size=halve)

    def regions(self, window: Window) -> list[Window]:
        """The parts of `window` that may hold glare."""
        if self.suspects is None:
            return [window]
        return screening.boxes(
            self.suspects if self.wide_cells is None else self.suspects | self.wide_cells, window
        )
