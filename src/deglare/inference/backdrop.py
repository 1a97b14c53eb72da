"""A white backdrop or sky, which a network sees too little of to tell from a wide highlight."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deglare.inference.grids import around, connected, enlarged
from deglare.inference.levels import STEP, Level, shrunk_window
from deglare.inference.tiling import Window
from deglare.media.picture import Planes

PALE = 0.8
FRAME_SHARE = 0.2
"""How much of the picture's frame must be pale."""


@dataclass(frozen=True)
class Backdrop:
    cover: Planes
    """At the shrunk size: 1 on the backdrop, and a little beyond it."""

    @classmethod
    def find(cls, level: Level) -> Self | None:
        sides = (np.s_[:1], np.s_[-1:], np.s_[:, :1], np.s_[:, -1:])
        frame = np.concatenate([level.encoding.display(level.pixels[side]).min(0).ravel() for side in sides])
        if np.mean(frame > PALE) < FRAME_SHARE:
            return None
        # A highlight on a pale thing is brighter than the frame, and must not count as part of it.
        ceiling = np.quantile(frame[frame > PALE], 0.9) + 0.07
        whiteness = level.means.min(0)
        # Wearing it down first cuts off the thin highlights that touch it.
        pale = around(np.minimum, (whiteness > PALE) & (whiteness < ceiling), 1)
        edge = np.ones_like(pale)
        edge[1:-1, 1:-1] = False
        cover = around(np.maximum, connected(pale, edge), 3) & (whiteness < ceiling)
        return cls(cover[None].astype(np.float32))

    def protect(self, glare: Planes, probability: Planes, window: Window) -> None:
        """In place. Both cover `window`."""
        cover = enlarged(self.cover[:, *shrunk_window(window)], STEP)[:, : glare.shape[1], : glare.shape[2]]
        glare *= 1 - cover
        probability *= 1 - cover
        # The rim of a false highlight must not outlast it.
        if probability.max() <= 0.5 < cover.max():
            glare[:] = 0
