"""Cutting a picture into windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    kept: Window
    """The pixels that this tile decides. Each pixel is in exactly one tile's `kept`."""
    seen: Window
    """`kept` with its context."""

    @property
    def kept_in_seen(self) -> Window:
        rows, columns = (
            slice(kept.start - seen.start, kept.stop - seen.start)
            for kept, seen in zip(self.kept, self.seen, strict=True)
        )
        return rows, columns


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
