"""From one click to the outline of the highlight under it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.labels import dilated, whiteness
from deglare.errors import OptionError
from deglare.inference.tiling import Window
from deglare.media.picture import Pixels
from deglare.web.marks import Mark, Points
from deglare.web.preview import Preview, displayed

NOTICEABLE = 8
"""8-bit levels: the least removal that a click gives back, and the least highlight that it takes."""

Flags = NDArray[np.bool_]
Place = tuple[int, int]
"""A row and a column of the stored pixels."""


def pick(preview: Preview, point: Points, reach: int) -> Mark | None:
    """Protects the highlight within `reach` pixels of `point` if it is being removed, and else forces it."""
    (x, y), (height, width) = preview.frame.stored(point).tolist(), preview.frame.size
    if not (0 <= x < width and 0 <= y < height):
        raise OptionError("the click is outside the picture")
    near = _around((y, x), min(reach, max(height, width) // 16))
    place = _peak(_whiteness(preview, near), near, (y, x))
    is_removed = preview.removed[place] >= NOTICEABLE
    if not (found := _removal(preview, place) if is_removed else _highlight(preview, place)):
        return None
    flags, (rows, columns) = found
    outlines, _ = cv2.findContours(
        flags.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(columns.start, rows.start)
    )
    outline = np.asarray(max(outlines, key=cv2.contourArea), np.int32).reshape(-1, 2)
    return Mark("protect" if is_removed else "remove", 0, preview.frame.shown(outline))


def _removal(preview: Preview, place: Place) -> tuple[Flags, Window]:
    """The changed pixels around `place`. Where the rims of highlights meet, each keeps what is nearest."""
    patch, window = _connected(preview.removed > 0, place)
    if (cores := patch & preview.mask[window]).any():
        _, nearest = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L2, 3)
        patch &= nearest == nearest[_inside(place, window)]
    return patch, window


def _highlight(preview: Preview, place: Place) -> tuple[Flags, Window] | None:
    """The patch around `place` that stands above its surroundings, with a rim."""
    for fraction in (16, 4):
        window = _around(place, max(32, max(preview.frame.size) // fraction))
        white, centre = _whiteness(preview, window), _inside(place, window)
        height = int(white[centre]) - int(np.median(white[::4, ::4]))
        for share in (0.7, 0.5, 0.25) if height >= NOTICEABLE else ():
            patch, box = _connected(white >= white[centre] - share * height, centre)
            # A longer patch has leaked into a pale neighbour.
            if max(patch.shape) < 0.75 * max(white.shape):
                flags = np.zeros(white.shape, bool)
                flags[box] = patch
                return dilated(flags, min(2 + min(patch.shape) // 8, 12)), window
    return None


def _connected(flags: Flags, place: Place) -> tuple[Flags, Window]:
    """The patch of `flags` that holds `place`, cut to its box, and that box."""
    filled = flags.astype(np.uint8)
    left, top, width, height = cv2.floodFill(filled, None, place[::-1], (2,), flags=8)[3]
    box = slice(top, top + height), slice(left, left + width)
    return filled[box] == 2, box


def _whiteness(preview: Preview, window: Window) -> Pixels:
    shown = displayed(preview.source.pixels[window], preview.source.encoding)
    return whiteness(np.broadcast_to(shown, (*shown.shape[:2], 3)))


def _peak(white: Pixels, window: Window, click: Place) -> Place:
    """Of the whitest pixels in `window`, the nearest to the click."""
    places = np.argwhere(white == white.max()) + np.array([span.start for span in window])
    row, column = places[np.abs(places - click).sum(1).argmin()].tolist()
    return row, column


def _around(place: Place, reach: int) -> Window:
    rows, columns = (slice(max(middle - reach, 0), middle + reach + 1) for middle in place)
    return rows, columns


def _inside(place: Place, window: Window) -> Place:
    return place[0] - window[0].start, place[1] - window[1].start
