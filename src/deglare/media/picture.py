"""A decoded image file: its pixels as stored, and what must travel with them."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from deglare.errors import ImageError, TooLargeError

pixel_limit = ContextVar("pixel_limit", default=500_000_000)
"""A server lowers it for each request."""

Planes = NDArray[np.float32]
"""C x H x W display values in 0..1."""
Pixels = NDArray[Any]
"""H x W or H x W x C; uint8, uint16 or float."""
Extra = Literal["alpha", "premultiplied", "data"]
"""A channel after the colours: alpha, alpha that they are multiplied by, or a band such as infrared."""


@dataclass(frozen=True)
class Tags:
    icc: bytes | None = None
    exif: bytes | None = None
    """A TIFF structure, without JPEG's `Exif` prefix."""
    xmp: bytes | None = None
    dpi: tuple[float, float] | None = None
    iptc: bytes | None = None
    """IIM datasets, without Photoshop's wrapper."""


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    """Gray, RGB or CMYK, then alpha or other `extras`. Never rotated by the orientation tag."""
    tags: Tags = field(default_factory=Tags)
    cmyk: bool = False
    white_level: float | None = None
    """The value of white, if the file or the user states one."""
    packed_bits: int | None = None
    """1, 2 or 4 for gray that the file packs below a byte. The pixels are stretched to 0..255."""
    palette: Pixels | None = None
    """N x C, if the file stores indices."""
    source: Path | None = None
    """A file of the same format, from which a writer takes what only that format has."""
    extras: tuple[Extra, ...] = ()
    """Each channel after the colours. If none is given, a channel that is left over is alpha."""
    black_level: float = 0
    nodata: float | None = None
    """The sample value that means "not measured". It may be NaN."""
    original: Pixels | None = None
    """The source's pixels, if `pixels` is an edit of them."""

    @property
    def channels(self) -> int:
        return 1 if self.pixels.ndim == 2 else int(self.pixels.shape[2])

    @property
    def colours(self) -> int:
        if self.extras:
            return self.channels - len(self.extras)
        return 4 if self.cmyk else 1 if self.channels < 3 else 3

    @property
    def has_alpha(self) -> bool:
        return self.channels - self.colours > self.extras.count("data")


def check_header(width: int, height: int, frames: int = 1) -> None:
    """Refuse a file before any of its pixels are decoded."""
    if width * height > (limit := pixel_limit.get()):
        raise TooLargeError(f"{width} x {height} pixels is over the limit of {limit // 10**6} megapixels")
    if frames > 1:
        raise ImageError(f"multi-page or animated ({frames} frames); save each frame as its own file")
