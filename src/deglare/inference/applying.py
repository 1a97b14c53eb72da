"""From a model's looks to a result, tile by tile, in the picture's own samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from deglare.inference.looks import Look
from deglare.inference.model import PROBABILITY, SUPPORT, VIEW, Model, glare_for, is_gray
from deglare.inference.result import Result
from deglare.inference.source import BAND, Source, by_bands
from deglare.inference.tiling import Window, bounds, box_of, overlap, relative, scaled, tiles
from deglare.media.encoding import with_channels
from deglare.media.picture import Pixels, Planes
from deglare.overlap import shared_out

TILE = 192
"""Pixels. Small enough to stay in the cache, and for most tiles to hold no glare."""
GUESSED_FROM = 0.25
"""The share of a result that comes from around the pixel."""


@dataclass(frozen=True)
class Settings:
    strength: float
    threshold: float
    within: Pixels | None
    """H x W, from 0 where the picture is protected to 255."""


def apply(
    model: Model, source: Source, looks: Sequence[Look], shape: tuple[int, ...], settings: Settings
) -> Result:
    pixels, encoding = source.pixels, source.encoding
    windows = list(_busy_windows(source.size, looks))
    diffuse = pixels if source.from_file and pixels.flags.carray and not windows else pixels.copy()
    specular = np.zeros(pixels.shape, pixels.dtype)
    soft_mask, clipped, guessed = (np.zeros(source.size, dtype) for dtype in (np.uint8, bool, bool))
    for number, band in enumerate(by_bands(encoding.clipped, pixels, model.threads)):
        if band.any():  # Zeros that are never written take no memory.
            clipped[number * BAND :][: len(band)] = band

    # Of the whole view, since a tile inside a burnt-out patch is gray in any picture.
    gray = all(is_gray(look.correction[VIEW]) for look in looks)

    def finish(window: Window) -> None:
        found = _found_in(model, source, looks, window, gray)
        if found is None:
            return
        glare, probability, fill = found[:-2], found[-2], found[-1]
        visible = encoding.visible(pixels[window])
        soft_mask[window] = np.rint(probability * (visible * np.float32(255)))
        allowed = 1 if settings.within is None else settings.within[window] / np.float32(255)
        glare *= np.float32(visible * settings.strength) * allowed
        if glare.any():
            changed = np.zeros(fill.shape, bool)
            for colour, after in enumerate(encoding.without(glare, pixels[window])):
                before = np.ascontiguousarray(pixels[*window, colour])
                differs = (before < after) | (before > after)  # Unlike !=, false for a nodata value of NaN.
                specular[*window, colour] = np.where(
                    differs, np.maximum(before, after) - np.minimum(before, after), 0
                )
                diffuse[*window, colour] = after
                changed |= differs
            guessed[window] = changed & (clipped[window] | (fill > GUESSED_FROM))

    for _ in shared_out(finish, windows, model.threads if len(windows) > 2 else 1):
        pass
    return Result(
        diffuse.reshape(shape), specular.reshape(shape), clipped, guessed, soft_mask, settings.threshold
    )


def _busy_windows(size: tuple[int, int], looks: Sequence[Look]) -> Iterator[Window]:
    """For each tile, the box around what the looks do in it, if they do anything."""
    busy = [(look.window, flags) for look in looks if (flags := _is_busy(look.correction)).any()]
    for tile in tiles(*size, TILE) if busy else ():
        if boxes := [box for seen, flags in busy if (box := _box_around(flags, seen, tile.kept))]:
            yield bounds(boxes)


def _is_busy(correction: Planes) -> Pixels:
    return np.asarray((correction[SUPPORT] > 0) | (correction[PROBABILITY] > 0.5 / 255))


def _box_around(flags: Pixels, seen: Window, window: Window) -> Window | None:
    """The part of `window` that the true `flags` reach, once they are enlarged to cover `seen`."""
    if not (part := overlap(window, seen)):
        return None
    down, across = ((span.stop - span.start) / n for span, n in zip(seen, flags.shape, strict=True))
    near = scaled(relative(part, seen), 1 / down, 1 / across, margin=1)
    if not (found := box_of(flags, near)):
        return None
    return overlap(part, scaled(found, down, across, (seen[0].start, seen[1].start), ceil(max(down, across))))


def _found_in(
    model: Model, source: Source, looks: Sequence[Look], window: Window, gray: bool
) -> Planes | None:
    """The glare, its probability and the share of fill: the most that any look finds, if any finds some."""
    found = None
    for look in looks:
        if not (part := overlap(window, look.window)):
            continue
        spans = zip(relative(part, look.window), look.window, look.correction.shape[1:], strict=True)
        (down, rows), (across, columns) = (
            _bilinear(span, seen.stop - seen.start, n) for span, seen, n in spans
        )
        correction = look.correction[:, down, across]
        if _is_busy(correction).any():
            image = source.read(part)
            given = with_channels(image, 3)
            diffuse, *maps = model.guided.finish_tile(
                image=given, correction=correction, rows=rows, columns=columns.T
            )
            if found is None:
                found = np.zeros((len(image) + 2, *source.pixels[window].shape[:2]), np.float32)
            so_far = found[:, *relative(part, window)]
            np.maximum(so_far, np.concatenate([glare_for(image, given - diffuse, gray), *maps]), out=so_far)
    return found


def _bilinear(span: slice, large: int, small: int) -> tuple[slice, Planes]:
    """Which of `small` samples give `span` of `large` ones, and the matrix that gives it."""
    places = ((np.arange(span.start, span.stop) + 0.5) * (small / large) - 0.5).clip(0, small - 1)
    first, last = int(places[0]), int(np.ceil(places[-1]))
    weights = (1 - np.abs(places[:, None] - np.arange(first, last + 1))).clip(0)
    return slice(first, last + 1), weights.astype(np.float32)
