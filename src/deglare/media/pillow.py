"""Between pictures and Pillow, for what libvips cannot read or write."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from deglare.media.palettes import nearest
from deglare.media.picture import Picture, Pixels

_LIMIT_LOCK = threading.Lock()


@contextmanager
def admitting(picture: Picture) -> Iterator[None]:
    """Let Pillow open this picture's file. Its lower size limit is process-wide, so it is put back."""
    height, width = picture.pixels.shape[:2]
    with _LIMIT_LOCK:
        limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = limit and max(limit, width * height)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def palette_of(image: Image.Image) -> Pixels | None:
    """An indexed image's colours as N x 3."""
    if image.mode != "P":
        return None
    return np.array(image.getpalette(), np.uint8).reshape(-1, 3)


def to_image(picture: Picture) -> Image.Image:
    if picture.cmyk:
        return Image.frombuffer(
            "CMYK", picture.pixels.shape[1::-1], picture.pixels.ravel(), "raw", "CMYK", 0, 1
        )
    return Image.fromarray(picture.pixels)


def to_indexed(pixels: Pixels, palette: Pixels) -> Image.Image:
    """Each pixel as its nearest colour."""
    indices = np.empty(pixels.shape[:2], np.uint8)
    for row, colours in zip(indices, pixels, strict=True):
        row[:] = nearest(colours, palette)
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    return image


def encode(image: Image.Image, format_name: str, **options: Any) -> bytes:
    """In memory, because Pillow takes a short last write to a file for success."""
    encoded = io.BytesIO()
    image.save(encoded, format_name, **options)
    return encoded.getvalue()
