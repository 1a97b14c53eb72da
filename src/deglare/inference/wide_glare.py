"""Carrying what was found in a shrunk picture up to the next size, without blurring the picture."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from deglare.inference.tiling import Window
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes

STEP = 4
"""The ratio in size between one level and the next."""
SHARPNESS = (0.22, 0.4)
"""From a picture that holds no more than its shrunk copy, to one in focus pixel for pixel."""
WIDTHS = (3, 21)
"""At each `SHARPNESS`, how many shrunk pixels across a highlight must be for the shrunk level to speak.

A network reads a sharp picture better at full size, and would mistake shrunk print for glints.
"""
SURE = 0.85
FAINT = 0.012


@dataclass(frozen=True)
class WideGlare:
    brightness: Planes
    glare: Planes
    probability: Planes
    response: Planes
    """How much of the fine detail is glare: all of a sparkle's, none of the print under a smooth veil."""

    @classmethod
    def select(cls, image: Planes, glare: Planes, probability: Planes, sharpness: float) -> Self | None:
        """Keep the patches of glare that hold a highlight too wide for the finer level."""
        width = int(np.interp(sharpness, SHARPNESS, WIDTHS)) | 1
        cores = _box_mean(probability, width)[0] > SURE
        if not cores.any():
            return None
        from scipy import ndimage  # Slow to import, and most pictures have no wide glare.

        brightness, strength = with_channels(image, 1), with_channels(glare, 1)
        patches, _ = ndimage.label(strength[0] > FAINT)
        keep = np.isin(patches, np.setdiff1d(patches[cores], [0]))
        fade = keep * (strength / FAINT - 1).clip(0, 1)
        detail, glare_detail = (planes - _box_mean(planes, 3) for planes in (brightness, strength))
        response = _box_mean(detail * glare_detail, 3) / (_box_mean(detail**2, 3) + 5e-5)
        return cls(brightness, glare * fade, probability * keep, response.clip(0, 1) * fade)

    def add_to(
        self, glare: Planes, probability: Planes, image: Planes, window: Window
    ) -> tuple[Planes, Planes]:
        """Join this with the finer level's findings in one window, taking the glare's edges from `image`."""
        shrunk = shrunk_window(window)
        if not self.glare[:, *shrunk].any():
            return glare, probability

        def enlarge(planes: Planes) -> Planes:
            small = [Image.fromarray(plane[shrunk]) for plane in planes]
            size = (small[0].width * STEP, small[0].height * STEP)
            large = [plane.resize(size, Image.Resampling.BILINEAR) for plane in small]
            return np.array(large)[:, : image.shape[1], : image.shape[2]]

        detail = with_channels(image, 1) - enlarge(self.brightness)
        wide = enlarge(self.glare) + enlarge(self.response) * detail
        return np.maximum(glare, np.minimum(wide, image)), np.maximum(probability, enlarge(self.probability))


def shrunk_window(window: Window) -> Window:
    rows, columns = (slice(span.start // STEP, -(-span.stop // STEP)) for span in window)
    return rows, columns


def _box_mean(planes: Planes, side: int) -> Planes:
    height, width = planes.shape[1:]
    padded = np.pad(
        planes / np.float32(side * side), ((0, 0), (side // 2,) * 2, (side // 2,) * 2), mode="edge"
    )
    rows = np.asarray(sum(padded[:, offset : offset + height] for offset in range(side)))
    return np.asarray(sum(rows[:, :, offset : offset + width] for offset in range(side)))
