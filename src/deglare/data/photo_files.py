"""Photos as training material. It needs only Pillow."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from deglare.errors import ImageError


def read_square(path: Path, side: int) -> NDArray[np.uint8]:
    """The photo's centre as side x side x 3."""
    try:
        with Image.open(path) as photo:
            # Pillow's own conversion clips 16-bit gray to white.
            narrow = photo.point(lambda value: value / 257) if photo.mode.startswith("I") else photo
            return np.array(ImageOps.fit(narrow.convert("RGB"), (side, side)))
    except (OSError, Image.DecompressionBombError) as error:
        raise ImageError(f"{path}: cannot be read as a photo ({error})") from error
