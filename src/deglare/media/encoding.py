"""Between stored samples, of any depth and channels, and the 0..1 display values that networks know."""

from dataclasses import dataclass
from functools import reduce
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deglare.errors import ImageError
from deglare.media.picture import Picture, Pixels, Planes

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
CAMERA_WHITES = (255, 1023, 4095, 16383, 65535)
OVERSHOOT = 1.1
"""Resampling pushes display-encoded floats a little above 1. Beyond this they are linear light."""
CLIPPED_FROM = 253.5 / 255


@dataclass(frozen=True)
class Encoding:
    """The methods take H x W x C pixels as stored, with any alpha last."""

    colours: int
    """1 for gray, 3 for RGB, 4 for CMYK."""
    white: float
    linear: bool = False

    @classmethod
    def of(cls, picture: Picture) -> Self:
        colours = picture.channels - picture.has_alpha
        if picture.white_level or picture.pixels.dtype == np.uint8:
            return cls(colours, picture.white_level or 255)
        samples = np.atleast_3d(picture.pixels)[..., :colours]
        lowest, peak = float(samples.min()), float(samples.max())
        if not (np.isfinite(lowest) and np.isfinite(peak)):
            raise ImageError(f"{picture.source or 'the array'}: holds NaN or infinite values")
        is_float = samples.dtype.kind == "f"
        if is_float and peak <= OVERSHOOT:
            return cls(colours, 1)
        if picture.cmyk and not is_float:
            return cls(colours, np.iinfo(samples.dtype).max)
        sparse = samples[:: 1 + len(samples) // 512, :: 1 + samples.shape[1] // 512]
        if is_float and (peak > CAMERA_WHITES[-1] or (sparse % 1).any()):
            # Glare is far above the scene's white, so the peak says little.
            return cls(colours, max(1, float(np.percentile(sparse, 98))), linear=True)
        # Cameras put 10, 12 or 14 bits into 16, and programs put integers into floats.
        return cls(colours, next(white for white in CAMERA_WHITES if peak <= white))

    def display(self, pixels: Pixels) -> Planes:
        """Gray or RGB planes in 0..1."""
        planes = np.moveaxis(pixels[..., : self.colours], 2, 0).astype(np.float32, order="C")
        planes /= np.float32(self.white)
        if pixels.dtype != np.uint8 or self.white != 255:
            planes.clip(0, 1, out=planes)
        if self.colours == 4:
            return np.asarray((1 - planes[:3]) * (1 - planes[3]))
        return _to_srgb(planes) if self.linear else planes

    def without(self, glare: Planes, pixels: Pixels) -> Pixels:
        """The colour channels, as C x H x W, with `glare` taken out. Where it is 0 they keep every bit."""
        planes = np.moveaxis(pixels[..., : self.colours], 2, 0)
        if self.colours == 4:
            # Darken with coloured ink, so that the black plate, which holds the text, stays as it is.
            ink = glare * self.white / np.maximum(1 - planes[3] / self.white, 1e-3)
            change = -np.concatenate([np.minimum(ink, self.white - planes[:3]), np.zeros_like(ink[:1])])
        elif self.linear:
            shown = self.display(pixels)
            change = (_to_linear(shown) - _to_linear(shown - glare)) * self.white
            change += np.maximum(planes - self.white, 0) * np.minimum(glare / 0.1, 1)
        else:
            change = glare * np.float32(self.white)
        if planes.dtype.kind != "f":
            np.rint(change, out=change)
        diffuse: Pixels = np.subtract(planes, change, order="C").astype(planes.dtype)
        return diffuse

    def visible(self, pixels: Pixels) -> NDArray[np.bool_] | bool:
        """False under full transparency, where the stored colour means nothing."""
        return bool(pixels.shape[2] == self.colours) or pixels[..., -1] > 0

    def clipped(self, pixels: Pixels) -> NDArray[np.bool_]:
        if self.linear or self.colours == 4:
            over = self.display(pixels) >= CLIPPED_FROM
        else:
            limit = CLIPPED_FROM * self.white
            over = np.moveaxis(pixels >= (limit if pixels.dtype.kind == "f" else ceil(limit)), 2, 0)[
                : self.colours
            ]
        # Reducing over the shortest axis is slow, and most pictures have few rows that need it.
        rows = np.flatnonzero(over.any((0, 2)))
        saturated = np.zeros(pixels.shape[:2], bool)
        saturated[rows] = reduce(np.logical_or, over[:, rows])
        return saturated if pixels.shape[2] == self.colours else saturated & self.visible(pixels)


def with_channels(planes: Planes, channels: int) -> Planes:
    """Gray or RGB planes as 1 or 3 channels."""
    if len(planes) == channels:
        return planes
    return np.einsum("c,chw->hw", LUMA, planes)[None] if channels == 1 else planes.repeat(3, 0)


def mask_levels(picture: Picture) -> NDArray[np.uint8]:
    """A mask of any depth and channels as H x W in 0..255. Transparent counts as black."""
    pixels, encoding = np.atleast_3d(picture.pixels), Encoding.of(picture)
    if pixels.max() <= 1:  # Labelling tools save 0 and 1.
        encoding = Encoding(encoding.colours, white=1)
    bands = np.array_split(pixels, min(len(pixels), 1 + pixels.size // 2**22))
    levels = (np.rint(encoding.display(band).max(0) * encoding.visible(band) * 255) for band in bands)
    return np.concatenate([level.astype(np.uint8) for level in levels])


def _to_srgb(linear: Planes) -> Planes:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _to_linear(srgb: Planes) -> Planes:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
