"""A picture at one size, and its shrunk copy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deglare.inference.grids import cells
from deglare.inference.tiling import Window
from deglare.media.encoding import Encoding
from deglare.media.picture import Picture, Pixels, Planes
from deglare.overlap import overlapped

STEP = 4
"""The ratio in size between one level and the next."""
BAND = 128
THREADS_FROM = 10**7


@dataclass(frozen=True)
class Level:
    pixels: Pixels
    """H x W x C, as stored. Only windows of it are ever turned into floats."""
    encoding: Encoding

    @classmethod
    def of(cls, planes: Planes) -> Self:
        return cls(np.moveaxis(planes, 0, 2), Encoding(len(planes), white=1))

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @classmethod
    def of_picture(cls, picture: Picture) -> Self:
        return cls(np.atleast_3d(picture.pixels), Encoding.of(picture))

    @cached_property
    def means(self) -> Planes:
        """The shrunk copy, which the survey, the backdrop and a video's steadying all read."""
        return self.shrunk(np.add)

    def read(self, window: Window) -> Planes:
        return self.encoding.display(self.pixels[window])

    def shrunk(self, how: np.ufunc) -> Planes:
        """Each cell of `STEP` x `STEP`: its mean with `np.add`, or its peak with `np.maximum`."""
        encoding = self.encoding

        def shrink(band: Pixels) -> Planes:
            if band.dtype == np.uint8 and encoding.colours < 4:
                planes, white = np.moveaxis(band[..., : encoding.colours], 2, 0), encoding.white
            else:
                planes, white = encoding.display(band), 1
            roomy = np.promote_types(planes.dtype, np.uint16) if how is np.add else None
            shares = cells(how, planes, STEP, roomy) / np.float32(white * (STEP**2 if how is np.add else 1))
            return np.asarray(shares.clip(max=1), np.float32)

        return np.concatenate(list(self.by_bands(shrink)), 1)

    def by_bands(self, work: Callable[[Pixels], Pixels]) -> Iterator[Pixels]:
        """`work` on each band of rows from the top, since a band stays in the cache."""
        bands = (self.pixels[top : top + BAND] for top in range(0, len(self.pixels), BAND))
        return overlapped(work, bands, 2 if self.pixels.size > THREADS_FROM else 0)

    def edge_strength(self) -> float:
        """The mean fourth power of second differences, which edges rule and noise hardly touches."""
        strength = 0.0
        for pixels in (self.pixels, self.pixels.swapaxes(0, 1)):
            lines = self.encoding.display(pixels[:: max(2, len(pixels) // 160)])
            strength += float(np.square(np.square(np.diff(lines[len(lines) // 2], 2))).mean())
        return strength


def shrunk_window(window: Window, step: int = STEP) -> Window:
    rows, columns = (slice(span.start // step, -(-span.stop // step)) for span in window)
    return rows, columns
