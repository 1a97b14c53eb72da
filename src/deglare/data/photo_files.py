"""Photos as training material. It needs only Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from deglare.errors import ImageError

VIEW_AREA = 105_000
"""Pixels. About 420 of DINOv2's tokens."""
MOST_ZOOM = 1.6
SHORTEST_SIDE, SIDE_MULTIPLE = 256, 32


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as photo:
            # Pillow's own conversion clips 16-bit gray to white.
            narrow = photo.point(lambda value: value / 257) if photo.mode.startswith("I") else photo
            yield narrow.convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise ImageError(f"{path}: cannot be read as a photo ({error})") from error


def read_square(path: Path, side: int) -> NDArray[np.uint8]:
    """The photo's centre as side x side x 3."""
    with _opened(path) as photo:
        return np.array(ImageOps.fit(photo, (side, side)))


def read_photo(path: Path) -> NDArray[np.uint8]:
    """H x W x 3."""
    with _opened(path) as photo:
        return np.array(photo)


def detector_view(photo: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The whole photo at the size at which a detector trains on it."""
    height, width = photo.shape[:2]
    zoom = min(MOST_ZOOM, (VIEW_AREA / (height * width)) ** 0.5)
    across, down = (
        max(SHORTEST_SIDE, round(side * zoom / SIDE_MULTIPLE) * SIDE_MULTIPLE) for side in (width, height)
    )
    return np.array(Image.fromarray(photo).resize((across, down), Image.Resampling.BILINEAR))
