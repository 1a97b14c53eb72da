"""Where a model looks: once at the whole picture, and closer where asked to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from deglare.inference.model import EFFECT, FORCE, IGNORED, LEAST, Model
from deglare.inference.source import Source
from deglare.inference.tiling import Window, tiles, whole
from deglare.media.picture import Pixels, Planes
from deglare.media.tags import as_shown, as_stored
from deglare.weights.header import VIEW_SIDE

CLOSE_UP = 4
"""A close-up spans about this fraction of the picture's longer side, or a view's side if that is more."""
CONTEXT = 8
"""This fraction of a close-up, at each side, is a neighbour's to decide."""


class Look(NamedTuple):
    window: Window
    correction: Planes
    """Packed, at the size of the window's view."""
    guide: Planes


def look_at(
    model: Model,
    source: Source,
    window: Window,
    view: Planes,
    force: Pixels | None,
    *,
    least: Planes | float = 0,
    forced_only: bool = False,
) -> Look:
    """`view` is of `window`, and `force` is a mask of the whole picture. `least` is a floor for the guide."""
    marks = np.zeros_like(view)
    marks[LEAST], marks[IGNORED] = least, forced_only
    if force is not None:
        # Any forced pixel counts, however little of a view's pixel it covers.
        marked = Image.fromarray((force[window] > 127) * np.uint8(255))
        marks[FORCE] = np.asarray(marked.resize(view.shape[:0:-1], Image.Resampling.BOX)) > 0
    # A detector knows upright pictures best.
    upright = (
        np.moveaxis(as_shown(np.moveaxis(each, 0, 2), source.orientation), 2, 0) for each in (view, marks)
    )
    found = (as_stored(np.moveaxis(each, 0, 2), source.orientation) for each in model.correct(*upright))
    return Look(window, *(np.moveaxis(each, 2, 0) for each in found))


def close_up_windows(size: tuple[int, int]) -> list[Window]:
    """They overlap. There are none if the view holds the whole picture."""
    side = max(VIEW_SIDE, max(size) // CLOSE_UP)
    return [tile.seen for tile in tiles(*size, side, side // CONTEXT) if tile.seen != whole(size)]


def close_ups(
    model: Model, source: Source, windows: Iterable[Window], force: Pixels | None, thorough: bool
) -> Iterator[Look]:
    """Looks at all glare in `windows` if `thorough`, or else at the forced pixels alone."""
    for window in windows:
        if thorough or (force is not None and force[window].max() > 127):
            look = look_at(model, source, window, source.view(window), force, forced_only=not thorough)
            # Each fades out where a neighbour overlaps it.
            for axis, (seen, length) in enumerate(zip(window, source.size, strict=True)):
                lines = np.moveaxis(look.correction[EFFECT], axis + 1, -1)
                fade = np.linspace(0, CONTEXT, lines.shape[-1], dtype=np.float32).clip(max=1)
                lines *= (fade if seen.start else 1) * (fade[::-1] if seen.stop < length else 1)
            yield look
