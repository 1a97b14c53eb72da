"""Cutting a picture into windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from math import ceil

import numpy as np

from deglare.media.picture import Pixels, Planes

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    kept: Window
    """The pixels that this tile decides. Each pixel is in exactly one tile's `kept`."""
    seen: Window
    """`kept` with its context."""

    @property
    def kept_in_seen(self) -> Window:
        return relative(self.kept, self.seen)


def whole(size: tuple[int, ...]) -> Window:
    return slice(0, size[0]), slice(0, size[1])


def relative(inner: Window, outer: Window) -> Window:
    rows, columns = (
        slice(part.start - around.start, part.stop - around.start)
        for part, around in zip(inner, outer, strict=True)
    )
    return rows, columns


def overlap(first: Window, second: Window) -> Window | None:
    rows, columns = (
        slice(max(one.start, other.start), min(one.stop, other.stop))
        for one, other in zip(first, second, strict=True)
    )
    return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


def scaled(
    window: Window, down: float, across: float, start: tuple[int, int] = (0, 0), margin: int = 0
) -> Window:
    """Rounded outwards, grown by `margin`, and moved by `start`."""
    rows, columns = (
        slice(first + max(int(span.start * scale) - margin, 0), first + ceil(span.stop * scale) + margin)
        for span, scale, first in zip(window, (down, across), start, strict=True)
    )
    return rows, columns


def bounds(windows: Iterable[Window]) -> Window:
    rows, columns = (
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*windows, strict=True)
    )
    return rows, columns


def box_of(flags: Pixels, window: Window) -> Window | None:
    """The box around the true `flags` in `window`."""
    if not flags[window].any():
        return None
    rows, columns = (np.flatnonzero(flags[window].any(1 - axis)) + window[axis].start for axis in (0, 1))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


class Seams:
    """Fades each tile in from its left and upper neighbours. Give it the tiles in the order of `tiles`.

    No context is enough for a network that attends to its whole tile.
    """

    def __init__(self, fade: int) -> None:
        self._fade = fade
        self._overhangs: dict[tuple[int, int, int], Planes] = {}

    def hide(self, tile: Tile, planes: Planes) -> None:
        """Blend `planes`, which cover `tile.seen`, in place."""
        for axis in (1, 0):
            lines, kept = np.moveaxis(planes, axis + 1, -1), tile.kept_in_seen[axis]
            lane = tile.kept[1 - axis].start
            before = self._overhangs.pop((axis, lane, tile.kept[axis].start), None)
            if before is not None:
                start = lines[..., kept.start : kept.start + self._fade]
                start += (before - start) * np.linspace(1, 0, self._fade + 2)[1 : 1 + start.shape[-1]]
            self._overhangs[axis, lane, tile.kept[axis].stop] = lines[..., kept.stop :][
                ..., : self._fade
            ].copy()


def tiles(height: int, width: int, side: int = 1024, context: int = 0, multiple: int = 1) -> Iterator[Tile]:
    """Tiles of near-equal size, at most `side` with their context.

    They start on multiples of `multiple`, so that a network's strides fall as in the whole picture.
    """
    rows, columns = (_spans(length, side, context, multiple) for length in (height, width))
    for (kept_rows, seen_rows), (kept_columns, seen_columns) in product(rows, columns):
        yield Tile((kept_rows, kept_columns), (seen_rows, seen_columns))


def _spans(length: int, side: int, context: int, multiple: int) -> list[tuple[slice, slice]]:
    count = 1 if length <= side else -(-length // (side - 2 * context))
    step = -(-length // (count * multiple)) * multiple
    return [
        (
            slice(start, min(start + step, length)),
            slice(max(start - context, 0), min(start + step + context, length)),
        )
        for start in range(0, length, step)
    ]
