"""A picture's layers for the page. After a stroke, only the window that it changes is worked out again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import ceil
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.labels import GLARE, Regions
from deglare.inference.applying import TILE, Settings, apply
from deglare.inference.looks import CLOSE_UP, Look, close_ups, look_at
from deglare.inference.model import EFFECT, Model
from deglare.inference.remover import Remover
from deglare.inference.source import Source, by_bands
from deglare.inference.tiling import Window, relative, tiles, whole
from deglare.media.encoding import Encoding
from deglare.media.picture import Picture, Pixels
from deglare.web.marks import Frame, Mark, drawn, force_mask, within_mask
from deglare.weights.header import VIEW_SIDE

UNSEEN = 2 / 255
"""A stroke sways the network's correction far away, too. A change below this is not worked out again."""
ROWS = 4 * TILE
"""How much is done between two chances to stop."""


class PreviewRemover(Remover):
    """Lends its model to previews, which take a call's steps one by one."""

    @property
    def loaded(self) -> Model:
        return self._model


class Patch(NamedTuple):
    window: Window
    layers: dict[str, Pixels]
    """At full strength, as stored: `specular` in 8 bits, and `mask`, `clipped` and `guessed` as flags."""


class Preview:
    def __init__(self, picture: Picture, model: Model) -> None:
        self.source, self.frame, self.lock = Source.of(picture), Frame.of(picture), Lock()
        self._model, self._whole = model, whole(self.frame.size)
        self._view, self._looks = self.source.view(self._whole), list[Look]()
        self._regions: Regions = np.zeros(self.frame.size, np.uint8)
        self.removed = np.zeros(self.frame.size, np.uint8)
        """The most that a pixel loses of any colour, in 8-bit levels."""
        self.mask = np.zeros(self.frame.size, bool)

    def update(self, marks: Sequence[Mark], check: Callable[[], None]) -> Patch | None:
        """What has changed since the last call. `check` raises if the work is no longer wanted."""
        regions = drawn(marks, self.frame)
        changes = [_box(regions != self._regions) if self._looks else self._whole]
        reforced = (regions == GLARE) != (self._regions == GLARE)
        if reforced.any() or not self._looks:
            changes += self._look_again(force_mask(regions), reforced, check)
        self._regions = regions
        if not (boxes := [box for box in changes if box]):
            return None
        rows, columns = (
            slice(min(span.start for span in spans), max(span.stop for span in spans))
            for spans in zip(*boxes, strict=True)
        )
        bands = []
        for top in range(rows.start, rows.stop, ROWS):
            check()
            bands.append(self._layers((slice(top, min(top + ROWS, rows.stop)), columns)))
        return Patch(
            (rows, columns), {name: np.concatenate([band[name] for band in bands]) for name in bands[0]}
        )

    def _look_again(
        self, force: Pixels, reforced: NDArray[np.bool_], check: Callable[[], None]
    ) -> Iterator[Window | None]:
        """Renews the look at the whole and the close-ups that see `reforced`. Yields where each differs."""
        side = max(VIEW_SIDE, max(self.frame.size) // CLOSE_UP)
        stale = [tile.seen for tile in tiles(*self.frame.size, side, side // 8) if reforced[tile.seen].any()]
        near = np.zeros(force.shape, np.uint8)
        for window in stale:
            near[window] = force[window]
        new = [look_at(self._model, self.source, self._whole, self._view, force)]
        for look in close_ups(self._model, self.source, near, thorough=False):
            check()
            if look.window in stale:
                new.append(look)
        old, stale = self._looks, [self._whole, *stale]
        self._looks = new + [look for look in old if look.window not in stale]
        for window in stale:
            if versions := [look.correction[EFFECT] for look in old + new if look.window == window]:
                differs = np.abs(reduce(np.subtract, versions)).max(0) > UNSEEN
                yield _enlarged(differs, window)

    def _layers(self, window: Window) -> dict[str, Pixels]:
        part = replace(self.source, pixels=self.source.pixels[window])
        looks = [look._replace(window=relative(look.window, window)) for look in self._looks]
        settings = Settings(1, 0.5, within_mask(self._regions[window]))
        result = apply(self._model, part, looks, part.pixels.shape, settings)
        before, after = (displayed(pixels, part.encoding) for pixels in (part.pixels, result.diffuse))
        specular = np.maximum(before, after) - after
        self.removed[window], self.mask[window] = reduce(np.maximum, np.moveaxis(specular, 2, 0)), result.mask
        return {
            "specular": specular,
            "mask": result.mask,
            "clipped": result.clipped,
            "guessed": result.guessed,
        }


def _box(flags: NDArray[np.bool_]) -> Window | None:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(flags).view(np.uint8))
    return (slice(top, top + height), slice(left, left + width)) if width else None


def _enlarged(flags: NDArray[np.bool_], window: Window) -> Window | None:
    """The pixels that are interpolated from `flags`, which is a shrunk view of `window`."""
    if not (box := _box(flags)):
        return None
    spans = []
    for span, seen, samples in zip(box, window, flags.shape, strict=True):
        scale = (seen.stop - seen.start) / samples
        start, stop = int(max(span.start - 1, 0) * scale), ceil((span.stop + 1) * scale)
        spans.append(slice(seen.start + start, min(seen.start + stop, seen.stop)))
    return spans[0], spans[1]


def displayed(pixels: Pixels, encoding: Encoding) -> Pixels:
    """H x W x 1 or 3, in 8 bits."""
    if pixels.dtype == np.uint8 and encoding == Encoding(pixels.shape[2], 255) and encoding.colours < 4:
        return pixels

    def show(band: Pixels) -> Pixels:
        # What is fully transparent shows as mid gray, because its stored colour means nothing.
        planes = np.where(encoding.visible(band), np.rint(encoding.display(band) * 255), 128)
        return np.moveaxis(planes.astype(np.uint8), 0, 2)

    return np.concatenate(list(by_bands(show, pixels)))
