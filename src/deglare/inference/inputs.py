"""Checking what callers pass as a picture or as a mask."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from deglare.errors import ImageError
from deglare.media.encoding import mask_levels
from deglare.media.picture import Picture, Pixels, check_header
from deglare.media.pillow import from_image

ImageLike = str | os.PathLike[str] | Pixels | Image.Image | Picture


def as_picture(image: ImageLike, white_level: float | None = None) -> Picture:
    if white_level is not None:
        return replace(as_picture(image), white_level=white_level)
    if isinstance(image, Picture):
        return image
    if isinstance(image, str | os.PathLike):
        from deglare.media.images import read_picture  # Callers with arrays never load the codecs.

        return read_picture(Path(image))
    if isinstance(image, Image.Image):
        return from_image(image)
    if not isinstance(image, np.ndarray):
        raise ImageError(f"expected a path, a NumPy array or a PIL image, not {type(image).__name__}")
    if image.ndim not in (2, 3) or not image.size or image.shape[2:] > (4,):
        raise ImageError(f"expected an array of shape HxW or HxWxC with 1 to 4 channels, not {image.shape}")
    if image.dtype.name not in ("uint8", "uint16", "float16", "float32", "float64"):
        raise ImageError(f"expected an array of uint8, uint16 or float, not {image.dtype}")
    check_header(image.shape[1], image.shape[0])
    return Picture(image)


def as_mask(mask: ImageLike, height: int, width: int) -> Pixels:
    """H x W, uint8: from 0 where the mask is black or transparent to 255 where it is white."""
    picture = as_picture(mask.view(np.uint8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask)
    pixels = picture.pixels
    if pixels.shape[:2] != (height, width):
        raise ImageError(
            f"{picture.source or 'the mask'}: is {pixels.shape[1]} x {pixels.shape[0]} pixels, "
            f"but the picture's stored pixels are {width} x {height}"
        )
    return mask_levels(picture)
