"""Scores for what a method should have left alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from deglare.data.spots import Spot
from deglare.errors import DataError
from deglare.evaluation.metrics import Confusion
from deglare.media.picture import Planes

VISIBLE_LEVELS = 12
SPOT_VIEW = 512
"""Pixels. Spots are placed and measured on the picture shrunk to this longer side."""
REMOVED_SHARE, HARMED_SHARE, HARMED_LEVELS = 0.5, 0.2, 8


def changed_percent(result: Planes, image: Planes) -> float:
    """Of the pixels, those whose colours moved by over `VISIBLE_LEVELS` on average."""
    moved = np.rint(np.abs(result - image).sum(0) * 255)
    return 100 * float(np.mean(moved > VISIBLE_LEVELS * len(image)))


def spot_whiteness(planes: Planes, spots: Sequence[Spot], source: Path) -> NDArray[np.int_]:
    """At each spot, the weakest colour in 8-bit levels, blurred by one pixel of the shrunk picture."""
    view = as_image(planes)
    shrink = max(1, max(view.size) / SPOT_VIEW)
    width, height = (max(1, round(side / shrink)) for side in view.size)
    red, green, blue = view.resize((width, height), Image.Resampling.BOX).split()
    weakest = ImageChops.darker(red, ImageChops.darker(green, blue))
    for spot in spots:
        if not (0 <= spot.x < width and 0 <= spot.y < height):
            raise DataError(
                f"{source}: has no spot at x {spot.x}, y {spot.y}; "
                f"spots are placed on the picture at {width} x {height}"
            )
    levels = np.asarray(weakest.filter(ImageFilter.GaussianBlur(1)), int)
    return levels[[spot.y for spot in spots], [spot.x for spot in spots]]


def spot_outcomes(spots: Sequence[Spot], lost: NDArray[np.int_]) -> Confusion:
    """From the levels that each spot lost. True positives are removed, and false positives harmed."""
    is_glare, heights = np.array([spot.is_glare for spot in spots]), np.array([spot.height for spot in spots])
    needed = np.where(is_glare, REMOVED_SHARE * heights, np.maximum(HARMED_SHARE * heights, HARMED_LEVELS))
    return Confusion.of(lost >= needed, is_glare)


def as_image(planes: Planes) -> Image.Image:
    """As 8-bit RGB."""
    bands = [Image.fromarray(np.rint(plane * 255).astype(np.uint8)) for plane in planes]
    return Image.merge("RGB", bands * (3 // len(bands)))
