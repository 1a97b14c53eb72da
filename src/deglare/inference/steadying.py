"""Averaging the correction over time, only where the scene holds still, so it neither flickers nor trails."""

from collections.abc import Iterable, Iterator

import numpy as np

from deglare.inference import screening
from deglare.inference.grids import around, cells, enlarged
from deglare.inference.levels import STEP, Level, shrunk_window
from deglare.inference.pyramid import Finding
from deglare.inference.tiling import whole
from deglare.media.picture import Planes

MEMORY = 0.75
"""The past's share in a still part of the picture."""
MOST_NOISE = 0.012
"""In a shrunk frame. A larger typical change is movement."""
CUT_SHARE = 0.5
FORGOTTEN = 0.5 / 255


class Steadier:
    """For one sequence of frames of one shape."""

    def __init__(self, first: Level) -> None:
        self.shape, self._scene = first.pixels.shape, first.shrunk()
        self._past = np.zeros((len(self._scene) + 1, *first.size), np.float32)
        """The glare, then the probability."""
        self._active = cells(np.maximum, np.zeros(first.size, bool), screening.CELL)
        self._started = False

    def steady(self, level: Level, findings: Iterable[Finding]) -> Iterator[Finding]:
        memory = self._memory(level.shrunk())
        now = np.zeros(self._past.shape, np.float32)
        for window, glare, probability in findings:
            now[:-1, *window], now[-1:, *window] = glare, probability
            self._active[shrunk_window(window, screening.CELL)] |= _holding(now[:, *window])
        for box in screening.boxes(self._active, whole(level.size)):
            past, present = self._past[:, *box], now[:, *box]
            past -= present
            past *= enlarged(memory[:, *shrunk_window(box)], STEP)[:, : past.shape[1], : past.shape[2]]
            past += present
            np.minimum(past[:-1], level.read(box), out=past[:-1])
            past *= (past > FORGOTTEN) | (present > 0)
            self._active[shrunk_window(box, screening.CELL)] = _holding(past)
            yield Finding(box, past[:-1], past[-1:])

    def _memory(self, scene: Planes) -> Planes:
        # Against an average of the past and not the last frame, so that a slow drift adds up to movement.
        change = np.abs(scene - self._scene).mean(0, keepdims=True)
        noise = min(float(np.quantile(change[:, ::4, ::4], 0.7)), MOST_NOISE)
        movement = (change / np.float32(3.5 * noise + 0.002) - 1).clip(0, 1)
        memory = np.float32(MEMORY) * (1 - around(np.maximum, movement, 2))
        if not self._started or movement.mean() > CUT_SHARE:
            memory[:] = 0
        self._scene, self._started = scene + memory * (self._scene - scene), True
        return np.asarray(memory)


def _holding(planes: Planes) -> screening.Cells:
    return cells(np.maximum, screening.holds_glare(planes[:-1], planes[-1:]), screening.CELL)
