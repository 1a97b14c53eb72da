"""Between stored samples, of any depth and channels, and the 0..1 display values that networks know."""

from dataclasses import dataclass, replace
from functools import reduce
from math import ceil, isnan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deglare.errors import ImageError
from deglare.media.picture import Extra, Picture, Pixels, Planes
from deglare.media.white_level import check_white_level, guess_white

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
CLIPPED_FROM = 253.5 / 255


@dataclass(frozen=True)
class Encoding:
    """The methods take H x W x C pixels as stored, with the colours first."""

    colours: int
    """1 for gray, 3 for RGB, 4 for CMYK."""
    white: float
    linear: bool = False
    black: float = 0
    nodata: float | None = None
    extras: tuple[Extra, ...] = ()

    @classmethod
    def of(cls, picture: Picture) -> Self:
        pixels = np.atleast_3d(picture.pixels)
        name, is_float = picture.source or "the array", pixels.dtype.kind == "f"
        black = picture.black_level if is_float else ceil(picture.black_level)
        encoding = cls(picture.colours, 255, False, black, picture.nodata, picture.extras)
        if is_float and not all(map(encoding._is_finite, _bands(pixels))):
            raise ImageError(f"{name}: holds NaN or infinite values")
        if picture.white_level is not None:
            check_white_level(picture.white_level)
            encoding = replace(encoding, white=picture.white_level)
        elif pixels.dtype == np.uint8 or (not is_float and (picture.cmyk or picture.tags.icc)):
            # Inks and colour profiles are defined over the whole range of the samples.
            encoding = replace(encoding, white=np.iinfo(pixels.dtype).max)
        else:
            white, linear = guess_white(pixels, encoding._measured, black)
            encoding = replace(encoding, white=white, linear=linear)
        if encoding.white <= black:
            raise ImageError(f"{name}: white level {encoding.white:g} is not above its black level {black:g}")
        return encoding

    def display(self, pixels: Pixels) -> Planes:
        """Gray or RGB planes in 0..1."""
        stored = pixels[..., : self.colours]
        if self.nodata is not None and pixels.dtype.kind == "f":
            stored = np.where(self.missing(stored), 0, stored)
        planes = np.moveaxis(stored, 2, 0).astype(np.float32, order="C")
        if self.black:
            planes -= np.float32(self.black)
        planes /= self._span(pixels)
        if pixels.dtype != np.uint8 or self.white != 255 or self.black or self.extras:
            planes.clip(0, 1, out=planes)
        if self.colours == 4:
            return np.asarray((1 - planes[:3]) * (1 - planes[3]))
        return _to_srgb(planes) if self.linear else planes

    def without(self, glare: Planes, pixels: Pixels) -> Pixels:
        """The colour channels, as C x H x W, with `glare` taken out. Where it is 0 they keep every bit.

        No sample falls below black, and none becomes or stops being `nodata`.
        """
        stored = pixels if self.nodata is None else self._measured(pixels)
        planes, span = np.moveaxis(stored[..., : self.colours], 2, 0), self._span(pixels)
        light = planes.astype(np.result_type(planes, np.float32), order="C")
        if self.black:
            light -= self.black
        if self.colours == 4:
            # Darken with coloured ink, so that the black plate, which holds the text, stays as it is.
            ink = glare * span / np.maximum(1 - light[3] / span, 1e-3)
            room = np.maximum(span - light[:3], 0)
            change = -np.concatenate([np.minimum(ink, room), np.zeros_like(ink[:1])])
        else:
            if self.linear:
                shown = self.display(pixels)
                change = (_to_linear(shown) - _to_linear(shown - glare)) * span
            else:
                change = glare * span
            if light.max(initial=0) > np.min(span):
                # The network saw white, so what lies above white goes with the glare.
                change = change + np.maximum(light - span, 0) * np.minimum(glare / 0.1, 1)
            change = np.minimum(change, np.maximum(light, 0, out=light))
        if planes.dtype.kind != "f":
            np.rint(change, out=change)
        diffuse: Pixels = np.subtract(planes, change, order="C").astype(planes.dtype)
        if self.black and planes.dtype.kind == "f":  # Rounding may have crossed it.
            np.maximum(diffuse, np.minimum(planes, self.black), out=diffuse)
        return diffuse if self.nodata is None else self._with_same_nodata(diffuse, pixels)

    def visible(self, pixels: Pixels) -> NDArray[np.bool_] | bool:
        """False under full transparency and where a colour is `nodata`: there the samples mean nothing."""
        kinds = self.extras or ("alpha",) * (pixels.shape[2] - self.colours)
        tests = [pixels[..., band] > 0 for band, kind in enumerate(kinds, self.colours) if kind != "data"]
        if self.nodata is not None:
            tests += [~self.missing(pixels[..., colour]) for colour in range(self.colours)]
        return reduce(np.logical_and, tests) if tests else True

    def missing(self, samples: Pixels) -> NDArray[np.bool_]:
        """Which samples are `nodata`."""
        return np.asarray(np.isnan(samples) if isnan(self.nodata or 0) else samples == self.nodata)

    def clipped(self, pixels: Pixels) -> NDArray[np.bool_]:
        if self.linear or self.colours == 4 or "premultiplied" in self.extras:
            over = self.display(pixels) >= CLIPPED_FROM
        else:
            limit = self.black + CLIPPED_FROM * (self.white - self.black)
            over = np.moveaxis(pixels >= (limit if pixels.dtype.kind == "f" else ceil(limit)), 2, 0)[
                : self.colours
            ]
        # Reducing over the shortest axis is slow, and most pictures have few rows that need it.
        rows = np.flatnonzero(over.any((0, 2)))
        saturated = np.zeros(pixels.shape[:2], bool)
        saturated[rows] = reduce(np.logical_or, over[:, rows])
        visible = self.visible(pixels)
        return saturated if visible is True else saturated & visible

    def _span(self, pixels: Pixels) -> Planes | np.float32:
        """From black to white, in samples. Premultiplied alpha shrinks it for each pixel."""
        span = np.float32(self.white - self.black)
        if "premultiplied" not in self.extras:
            return span
        alpha = pixels[..., self.colours + self.extras.index("premultiplied")].astype(np.float32)
        opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
        return np.asarray(span * np.where(alpha > 0, np.minimum(alpha / opaque, 1), 1), np.float32)

    def _measured(self, pixels: Pixels) -> Pixels:
        """The colours, with 0 where they mean nothing."""
        colours, visible = pixels[..., : self.colours], self.visible(pixels)
        return colours if isinstance(visible, bool) else np.where(visible[..., None], colours, 0)

    def _is_finite(self, pixels: Pixels) -> bool:
        colours = pixels[..., : self.colours]
        finite = np.isfinite(colours)
        return bool((finite if self.nodata is None else finite | self.missing(colours)).all())

    def _with_same_nodata(self, diffuse: Pixels, pixels: Pixels) -> Pixels:
        before = np.moveaxis(pixels[..., : self.colours], 2, 0)
        hit = self.missing(diffuse)
        now, then = diffuse[hit], before[hit]
        is_float = diffuse.dtype.kind == "f"
        diffuse[hit] = np.nextafter(now, then) if is_float else np.where(then > now, now + 1, now - 1)
        return np.where(self.visible(pixels), diffuse, before)


def with_channels(planes: Planes, channels: int) -> Planes:
    """Gray or RGB planes as 1 or 3 channels."""
    if len(planes) == channels:
        return planes
    return np.einsum("c,chw->hw", LUMA, planes)[None] if channels == 1 else planes.repeat(3, 0)


def mask_levels(picture: Picture) -> NDArray[np.uint8]:
    """A mask of any depth and channels as H x W in 0..255. Transparent counts as black."""
    pixels, encoding = np.atleast_3d(picture.pixels), Encoding.of(picture)
    if pixels.max() <= 1:  # Labelling tools save 0 and 1.
        encoding = replace(encoding, white=1, black=0)
    levels = (
        np.rint(encoding.display(band).max(0) * encoding.visible(band) * 255) for band in _bands(pixels)
    )
    return np.concatenate([level.astype(np.uint8) for level in levels])


def _bands(pixels: Pixels) -> list[Pixels]:
    return np.array_split(pixels, min(len(pixels), 1 + pixels.size // 2**22))


def _to_srgb(linear: Planes) -> Planes:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _to_linear(srgb: Planes) -> Planes:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
