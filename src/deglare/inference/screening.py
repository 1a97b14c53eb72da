"""Where in a large picture the network must look at full size. Most of a photo needs no second look."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from deglare.inference.grids import around, cells
from deglare.inference.levels import STEP, shrunk_window
from deglare.inference.tiling import Window, overlap
from deglare.media.picture import Planes

SCREEN_FROM = 500_000
"""Pixels. A smaller picture is looked at whole."""
CELL = 16
MARGIN_CELLS = 4
"""Around a suspect: room for its rim, and for the surroundings that fill it."""
SUSPICION = 0.1
SPARK, SOFT_SPARK = 0.05, 0.1
"""How far a point must stand out, in a sharp picture and in a soft one, whose shrunk copy misses less."""
FADE = 12

Cells = NDArray[np.bool_]


def sparks(mean: Planes, peak: Planes, height: float) -> Cells:
    """Shrunk pixels with a point brighter than all around it, which the bright side of an edge is not."""
    surroundings = around(np.maximum, mean, 1)
    return np.asarray((peak - surroundings * np.float32(1.1)).mean(0) > height)


def holds_glare(glare: Planes, probability: Planes) -> Cells:
    """The pixels with any glare, or with a probability worth carrying along."""
    return np.asarray((glare.max(0) > 0) | (probability[0] > 0.04))


def cells_of(marked: Cells, margin: int) -> Cells:
    """From a map of shrunk pixels to one of cells."""
    return around(np.maximum, cells(np.maximum, marked, CELL // STEP), margin)


def boxes(marked: Cells, window: Window) -> list[Window]:
    """Separate windows within `window` that cover its marked cells, with a clear cell between any two."""
    found = (
        overlap(
            (slice(rows.start * CELL, rows.stop * CELL), slice(columns.start * CELL, columns.stop * CELL)),
            window,
        )
        for rows, columns in _split(marked, shrunk_window(window, CELL))
    )
    return [box for box in found if box]


def _split(marked: Cells, box: Window) -> Iterator[Window]:
    used = [np.flatnonzero(marked[box].any(1 - axis)) + box[axis].start for axis in (0, 1)]
    if not len(used[0]):
        return
    tight = [slice(int(lines[0]), int(lines[-1]) + 1) for lines in used]
    gaps = [np.diff(lines, append=lines[-1] + 1) for lines in used]
    axis = int(gaps[1].max() > gaps[0].max())
    if gaps[axis].max() == 1:
        yield tight[0], tight[1]
        return
    cut = int(used[axis][gaps[axis].argmax()]) + 1
    for half in (slice(tight[axis].start, cut), slice(cut, tight[axis].stop)):
        yield from _split(marked, (half, tight[1]) if axis == 0 else (tight[0], half))


def fade_out(glare: Planes, box: Window, window: Window) -> None:
    """Take `glare`, which covers `box`, to zero at each side where `window` goes on."""
    ramp = np.linspace(0, 1, FADE + 1, dtype=np.float32)[:-1]
    for axis in (0, 1):
        lines = np.moveaxis(glare, axis + 1, -1)
        for inside, side in (
            (box[axis].start > window[axis].start, lines),
            (box[axis].stop < window[axis].stop, lines[..., ::-1]),
        ):
            if inside:
                side[..., :FADE] *= ramp[: side.shape[-1]]
