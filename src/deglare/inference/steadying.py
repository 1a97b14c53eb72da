"""Averaging the correction over time, only where the scene holds still, so it neither flickers nor trails."""

from collections.abc import Iterable, Iterator

import numpy as np

from deglare.inference import screening
from deglare.inference.grids import around, cells
from deglare.inference.levels import STEP, Level, shrunk_window
from deglare.inference.pyramid import Finding
from deglare.inference.tiling import Window, whole
from deglare.media.picture import Planes

MEMORY = 0.75
"""The past's share in a still part of the picture."""
MOST_NOISE = 0.012
"""In a shrunk frame. A larger typical change is movement."""
CUT_SHARE = 0.5
FORGOTTEN = 0.1 / 255


class Steadier:
    """For one sequence of frames of one shape."""

    def __init__(self, first: Level) -> None:
        self.shape, self._scene = first.pixels.shape, first.means
        self._past = np.zeros((len(self._scene) + 1, *first.size), np.float32)
        """The glare, then the probability."""
        self._active = cells(np.maximum, np.zeros(first.size, bool), screening.CELL)
        self._started = False

    def steady(self, level: Level, findings: Iterable[Finding]) -> Iterator[Finding]:
        memory = self._memory(level.means)

        def memory_in(window: Window) -> Planes:
            part = memory[:, *shrunk_window(window)].repeat(STEP, 2).repeat(STEP, 1)
            return part[:, : window[0].stop - window[0].start, : window[1].stop - window[1].start]

        for box in screening.boxes(self._active, whole(level.size)):
            kept = memory_in(box)
            for past in self._past[:, *box]:
                past *= kept[0]
                past *= past > FORGOTTEN
        for window, glare, probability in findings:
            present = cells(np.maximum, screening.holds_glare(glare, probability), screening.CELL)
            self._active[shrunk_window(window, screening.CELL)] |= present
            kept = memory_in(window)
            for box in screening.boxes(present, whole(glare.shape[1:])):
                past, share = self._past[:, *window][:, *box], 1 - kept[:, *box]
                past[:-1] += share * glare[:, *box]
                past[-1:] += share * probability[:, *box]
        for box in screening.boxes(self._active, whole(level.size)):
            glare, probability = self._past[:-1, *box], self._past[-1:, *box]
            held = cells(np.maximum, screening.holds_glare(glare, probability), screening.CELL)
            self._active[shrunk_window(box, screening.CELL)] = held
            yield Finding(box, np.minimum(glare, level.read(box), out=glare), probability)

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
