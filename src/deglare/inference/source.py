"""A picture at its own size, and the shrunk views of it that a network sees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from deglare.inference.tiling import Window
from deglare.media.encoding import Encoding, with_channels
from deglare.media.picture import Picture, Pixels, Planes
from deglare.media.tags import orientation
from deglare.overlap import shared_out
from deglare.weights.header import VIEW_SIDE, view_size

BAND = 128
THREADS_FROM = 10**7


@dataclass(frozen=True)
class Source:
    pixels: Pixels
    """H x W x C, as stored. Only windows of it are ever turned into floats."""
    encoding: Encoding
    orientation: int = 1
    threads: int = 1
    from_file: bool = False
    """So no caller holds the pixels, and a result without changes need not copy them."""

    @classmethod
    def of(cls, picture: Picture, threads: int = 1) -> Self:
        pixels, from_file = np.atleast_3d(picture.pixels), picture.source is not None
        return cls(pixels, Encoding.of(picture), orientation(picture.tags), threads, from_file)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def read(self, window: Window) -> Planes:
        """Gray or RGB planes in 0..1."""
        return self.encoding.display(self.pixels[window])

    def in_8_bits(self, pixels: Pixels) -> Pixels:
        """Some of its pixels as H x W x 1 or 3 display values."""
        colours = self.encoding.colours
        if pixels.dtype == np.uint8 and self.encoding == Encoding(colours, 255) and colours < 4:
            return pixels[..., :colours]
        return np.moveaxis(np.rint(self.encoding.display(pixels) * 255).astype(np.uint8), 0, 2)

    def view(self, window: Window) -> Planes:
        """RGB planes of `window`, shrunk as a guided model's graph would shrink them."""
        height, width = self.pixels[window].shape[:2]
        if max(height, width) <= VIEW_SIDE:
            return with_channels(self.read(window), 3)
        # Averaging whole blocks first is much faster, and nearly the same.
        step = max(1, max(height, width) // (2 * VIEW_SIDE))

        def reduced(band: Pixels) -> Pixels:
            shown = self.in_8_bits(band)
            return np.asarray(Image.fromarray(shown if shown.shape[2] == 3 else shown[..., 0]).reduce(step))

        bands = by_bands(reduced, self.pixels[window], self.threads, BAND * step)
        blocks = Image.fromarray(np.concatenate(list(bands)))
        box = (0, 0, width / step, height / step)
        view = blocks.resize(view_size(height, width)[::-1], Image.Resampling.BILINEAR, box)
        return with_channels(np.moveaxis(np.atleast_3d(np.asarray(view)), 2, 0) / np.float32(255), 3)


def by_bands(
    work: Callable[[Pixels], Pixels], pixels: Pixels, threads: int = 1, rows: int = BAND
) -> Iterator[Pixels]:
    """`work` on each band of rows from the top, since a band stays in the cache."""
    bands = (pixels[top : top + rows] for top in range(0, len(pixels), rows))
    return shared_out(work, bands, threads if pixels.size > THREADS_FROM else 1)
