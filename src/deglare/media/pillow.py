"""Between pictures and Pillow, for what libvips cannot read or write."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from deglare.errors import ImageError, first_line
from deglare.media.palettes import nearest
from deglare.media.picture import Picture, Pixels, check_header
from deglare.media.tags import oriented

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


def from_image(image: Image.Image) -> Picture:
    """A caller's image. A palette or another colour space becomes RGB, with alpha if it has transparency."""
    check_header(*image.size)
    if not (image.width and image.height):
        raise ImageError("the PIL image is empty")
    try:
        turn = image.getexif().get(ExifTags.Base.Orientation, 1)
        if image.mode == "1":
            image = image.convert("L")
        elif image.mode not in ("L", "LA", "RGB", "RGBA", "F", "I") and not image.mode.startswith("I;16"):
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        pixels = np.asarray(image)
    except (OSError, SyntaxError, ValueError) as error:  # Pillow decodes a file only now.
        raise ImageError(f"the PIL image cannot be read ({first_line(error)})") from error
    if pixels.dtype.kind == "i":
        if pixels.min() < 0 or pixels.max() > 65535:
            raise ImageError("the PIL image has values outside 0 to 65535")
        pixels = pixels.astype(np.uint16)
    return Picture(pixels, oriented(turn if turn in range(1, 9) else 1))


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
