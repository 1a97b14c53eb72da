"""Where a model looks: once at the whole picture, and closer where asked to."""

from collections.abc import Iterator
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


def close_ups(model: Model, source: Source, force: Pixels | None, thorough: bool) -> Iterator[Look]:
    """Overlapping looks at every part if `thorough`, or else at the forced pixels alone."""
    side = max(VIEW_SIDE, max(source.size) // CLOSE_UP)
    context = side // 8
    for tile in tiles(*source.size, side, context):
        if tile.seen != whole(source.size) and (
            thorough or (force is not None and force[tile.seen].max() > 127)
        ):
            look = look_at(model, source, tile.seen, source.view(tile.seen), force, forced_only=not thorough)
            # Each fades out across its context, where its neighbour is whole.
            for axis, (seen, length) in enumerate(zip(tile.seen, source.size, strict=True)):
                lines = np.moveaxis(look.correction[EFFECT], axis + 1, -1)
                places = np.linspace(seen.start, seen.stop, lines.shape[-1])
                if seen.start > 0:
                    lines *= np.minimum((places - seen.start) / context, 1)
                if seen.stop < length:
                    lines *= np.minimum((seen.stop - places) / context, 1)
            yield look
