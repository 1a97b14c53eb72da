"""A picture's layers for the page. After a stroke, only the windows that it changes are worked out again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import ceil
from threading import Lock
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.labels import GLARE, Regions, dilated
from deglare.inference.applying import TILE, Settings, apply
from deglare.inference.looks import Look, close_up_windows, close_ups, look_at
from deglare.inference.model import EFFECT, OFFSET, SLOPE, VIEW, Model
from deglare.inference.remover import Remover
from deglare.inference.source import Source, by_bands
from deglare.inference.tiling import Window, box_of, overlap, relative, scaled, whole
from deglare.media.encoding import Encoding
from deglare.media.picture import Picture, Pixels, Planes
from deglare.web.marks import Frame, Mark, drawn, force_mask, within_mask

UNSEEN = 1.5 / 255
"""A stroke sways the network far away, too. A change in the glare below this is not worked out again."""
SWAY = 0.1
"""The same for the correction's other maps, such as the mask's probability."""
CELL = TILE // 4
"""Pixels. Changes in neighbouring cells make one window."""
MOST_WINDOWS = 16
"""Each costs the page a bitmap, so more are merged."""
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
        self.source, self.frame, self.lock = Source.of(picture, model.threads), Frame.of(picture), Lock()
        self._model, self._whole = model, whole(self.frame.size)
        self._view, self._looks = self.source.view(self._whole), list[Look]()
        self._regions: Regions = np.zeros(self.frame.size, np.uint8)
        self.removed = np.zeros(self.frame.size, np.uint8)
        """The most that a pixel loses of any colour, in 8-bit levels."""
        self.mask = np.zeros(self.frame.size, bool)

    def update(self, marks: Sequence[Mark], check: Callable[[], None]) -> list[Patch]:
        """What has changed since the last call. `check` raises if the work is no longer wanted."""
        regions = drawn(marks, self.frame)
        changes = [box_of(regions != self._regions, self._whole) if self._looks else self._whole]
        reforced = (regions == GLARE) != (self._regions == GLARE)
        if reforced.any() or not self._looks:
            changes += self._look_again(force_mask(regions), reforced, check)
        self._regions = regions
        cells = np.zeros([ceil(side / CELL) for side in self.frame.size], bool)
        for change in filter(None, changes):
            cells[scaled(change, 1 / CELL, 1 / CELL)] = True
        while len(boxes := _boxes(cells)) > MOST_WINDOWS:
            cells = dilated(cells, 1)
        windows = (overlap(scaled(box, CELL, CELL), self._whole) for box in boxes)
        return [self._patch(window, check) for window in windows if window]

    def _patch(self, window: Window, check: Callable[[], None]) -> Patch:
        (rows, columns), bands = window, []
        for top in range(rows.start, rows.stop, ROWS):
            check()
            bands.append(self._layers((slice(top, min(top + ROWS, rows.stop)), columns)))
        return Patch(window, {name: np.concatenate([band[name] for band in bands]) for name in bands[0]})

    def _look_again(
        self, force: Pixels, reforced: NDArray[np.bool_], check: Callable[[], None]
    ) -> Iterator[Window]:
        """Renews the look at the whole and the close-ups that see `reforced`. Yields where each differs."""
        stale = [window for window in close_up_windows(self.frame.size) if reforced[window].any()]
        new = [look_at(self._model, self.source, self._whole, self._view, force)]
        for look in close_ups(self._model, self.source, stale, force, thorough=False):
            check()
            new.append(look)
        old, stale = self._looks, [self._whole, *stale]
        self._looks = new + [look for look in old if look.window not in stale]
        for window in stale:
            if versions := [look.correction for look in old + new if look.window == window]:
                yield from _differences(versions, window)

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


def _boxes(flags: NDArray[np.bool_]) -> list[Window]:
    """One around each connected patch."""
    boxes = cv2.connectedComponentsWithStats(flags.view(np.uint8))[2][1:, :4].tolist()
    return [(slice(top, top + height), slice(left, left + width)) for left, top, width, height in boxes]


def _differences(versions: Sequence[Planes], window: Window) -> list[Window]:
    """Where in the picture two corrections of `window` differ, or the only one does anything."""
    view, change = versions[0][VIEW], reduce(np.subtract, versions)
    glare = change[SLOPE] * view + change[OFFSET]
    differs = (np.abs(glare) > UNSEEN).any(0) | (np.abs(change[EFFECT]) > SWAY).any(0)
    down, across = ((span.stop - span.start) / n for span, n in zip(window, differs.shape, strict=True))
    # Enlarging spreads each sample as far as its neighbours.
    spread = dilated(np.ascontiguousarray(differs), 2)
    return [scaled(box, down, across, (window[0].start, window[1].start)) for box in _boxes(spread)]


def displayed(pixels: Pixels, encoding: Encoding) -> Pixels:
    """H x W x 1 or 3, in 8 bits."""
    if pixels.dtype == np.uint8 and encoding == Encoding(pixels.shape[2], 255) and encoding.colours < 4:
        return pixels

    def show(band: Pixels) -> Pixels:
        # What is fully transparent shows as mid gray, because its stored colour means nothing.
        planes = np.where(encoding.visible(band), np.rint(encoding.display(band) * 255), 128)
        return np.moveaxis(planes.astype(np.uint8), 0, 2)

    return np.concatenate(list(by_bands(show, pixels)))
