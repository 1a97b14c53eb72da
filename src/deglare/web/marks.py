"""What a user has painted or clicked on the page, and the masks that it stands for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.labels import GLARE, NOT_GLARE, Regions
from deglare.errors import OptionError
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import as_shown, orientation

LEVELS = {"remove": GLARE, "protect": NOT_GLARE}
MOST_BYTES, WIDEST, FARTHEST = 4 * 10**6, 30_000, 10**6
MOST_PAINT = 2 * 10**10
"""Pixels, counted each time that they are painted. It bounds the time that drawing takes."""

Points = NDArray[np.int32]
"""N x 2: x and y."""


class Mark(NamedTuple):
    kind: str
    """A key of `LEVELS`."""
    width: int
    """Of the brush, in pixels. With 0, the points are an outline to fill."""
    points: Points
    """In the picture as viewers turn it."""


@dataclass(frozen=True)
class Frame:
    """Between the stored pixels and the picture as viewers turn it."""

    size: tuple[int, int]
    """The stored height and width."""
    turn: int

    @classmethod
    def of(cls, picture: Picture) -> "Frame":
        return cls((picture.pixels.shape[0], picture.pixels.shape[1]), orientation(picture.tags))

    def stored(self, points: Points) -> Points:
        origin, axes = self._axes()
        return np.asarray(origin + points @ axes, np.int32)

    def shown(self, points: Points) -> Points:
        origin, axes = self._axes()
        return np.asarray((points - origin) @ axes.T, np.int32)

    def _axes(self) -> tuple[Points, Points]:
        (corner, right), (below, _) = as_shown(np.array([[[0, 0], [1, 0]], [[0, 1], [1, 1]]]), self.turn)
        return corner * (np.array(self.size[::-1]) - 1), np.array([right, below]) - corner


def read_marks(path: Path | None) -> list[Mark]:
    if path is None:
        return []
    too_many = OptionError("this picture has too many strokes; undo some")
    if path.stat().st_size > MOST_BYTES:
        raise too_many
    try:
        marks = [_mark(**each) for each in json.loads(path.read_bytes())]
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise OptionError("marks must be a JSON list of strokes: kind, width and points") from error
    if sum(map(_paint, marks)) > MOST_PAINT:
        raise too_many
    return marks


def _mark(kind: str, width: int, points: Any) -> Mark:
    places = np.array(points, np.int32)
    is_sound = kind in LEVELS and type(width) is int and 0 <= width <= WIDEST and places.shape[1:] == (2,)
    if not is_sound or places.min() < -FARTHEST or places.max() > FARTHEST:
        raise ValueError("not a mark")
    return Mark(kind, width, places)


def _paint(mark: Mark) -> int:
    length = int(np.abs(np.diff(mark.points, axis=0)).sum()) + len(mark.points) * mark.width
    # An outline may fill whole rows.
    return length * (mark.width or 5000)


def drawn(marks: Sequence[Mark], frame: Frame) -> Regions:
    """A label for each stored pixel. A later mark covers an earlier one."""
    regions = np.zeros(frame.size, np.uint8)
    for kind, width, points in marks:
        # Repeating the last point makes a dot of a stroke with no length.
        line = frame.stored(np.concatenate([points, points[-1:]]))
        if width:
            cv2.polylines(regions, [line], False, (LEVELS[kind],), width)
        else:
            cv2.fillPoly(regions, [line], (LEVELS[kind],))
    return regions


def force_mask(regions: Regions) -> Pixels:
    return np.asarray((regions == GLARE) * np.uint8(255))


def within_mask(regions: Regions) -> Pixels:
    return np.asarray((regions != NOT_GLARE) * np.uint8(255))
