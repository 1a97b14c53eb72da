"""Between a TIFF's stored samples and a picture's pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from tifffile import PHOTOMETRIC, TiffPage

from deglare.errors import UnsupportedError
from deglare.media.palettes import nearest
from deglare.media.picture import Extra, Picture, Pixels

NODATA, INK_SET = 42113, 332
EXTRAS: dict[int, Extra] = {0: "data", 1: "premultiplied", 2: "alpha"}
COLOURS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


@dataclass(frozen=True)
class Samples:
    """What a page's samples mean. Stored samples are H x W x S."""

    colours: int
    extras: tuple[Extra, ...]
    bits: int
    inverted: bool
    palette: Pixels | None
    nodata: float | None
    """As stored."""

    @classmethod
    def of(cls, page: TiffPage) -> Self:
        dtype, bits, count = page.dtype, page.bitspersample, page.samplesperpixel
        inverted, colours = (
            page.photometric == PHOTOMETRIC.MINISWHITE,
            COLOURS.get(PHOTOMETRIC(page.photometric)),
        )
        if dtype is None or not isinstance(bits, int):
            raise UnsupportedError(f"its samples of {bits} bits are not supported")
        if dtype.name not in ("bool", "uint8", "uint16") and (dtype.kind != "f" or inverted):
            raise UnsupportedError(f"its samples are {dtype}; unsigned up to 16 bits and float are supported")
        if not colours or page.tags.valueof(INK_SET, 1) != 1:
            raise UnsupportedError(
                f"its colours are {PHOTOMETRIC(page.photometric).name}, not gray, RGB or CMYK"
            )
        if count < colours:
            raise ValueError(f"{count} samples for {colours} colours")
        # Some programs leave alpha undeclared.
        unstated: Extra = "alpha" if count in (colours + 1, 4) and not page.extrasamples else "data"
        extras = [EXTRAS.get(kind, "data") for kind in page.extrasamples][: count - colours]
        while len(extras) < count - colours:
            extras.append(unstated if len(extras) == count - colours - 1 else "data")
        if page.photometric == PHOTOMETRIC.MINISBLACK and extras[:2] == ["data", "data"]:
            if extras.count("data") > 3:
                raise UnsupportedError(f"multispectral TIFF ({count} bands) is not supported")
            colours, extras = 3, extras[2:]  # GDAL calls RGB gray unless it has 8 bits.
        palette = None
        if page.photometric == PHOTOMETRIC.PALETTE:
            table = np.asarray(page.colormap).T
            palette = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        return cls(colours, tuple(extras), bits, inverted, palette, _nodata(page, dtype))

    def to_picture(self, stored: Pixels, valid: Pixels | None) -> Picture:
        """`valid` is the file's mask. It becomes a last channel of alpha, as does a palette's nodata."""
        extras, nodata = self.extras, self.nodata
        if self.palette is not None:
            if nodata is not None:
                valid = (stored[..., 0] != nodata) & (True if valid is None else valid)
            pixels, nodata = np.dstack([self.palette[stored[..., 0]], self._as_bytes(stored[..., 1:])]), None
        else:
            pixels = self._as_bytes(stored) if self.bits < 8 else stored
            if nodata is not None and self.bits < 8:
                nodata = round(nodata * 255 / self._highest)
            if self.inverted:
                highest = max(self._highest, 255)
                pixels[..., 0], nodata = (
                    highest - pixels[..., 0],
                    None if nodata is None else highest - nodata,
                )
        if valid is not None:
            opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
            pixels, extras = np.dstack([pixels, valid * pixels.dtype.type(opaque)]), (*extras, "alpha")
        pixels = pixels[..., 0] if pixels.shape[2] == 1 else pixels
        return Picture(pixels, cmyk=self.colours == 4, extras=extras, nodata=nodata)

    def to_stored(self, pixels: Pixels, page: TiffPage) -> Pixels:
        """The reverse of `to_picture`, for an edit of this page."""
        pixels = np.atleast_3d(pixels)
        if self.palette is None and self.bits >= 8:
            stored = pixels[..., : page.samplesperpixel]
            return np.dstack([self._highest - stored[..., 0], stored[..., 1:]]) if self.inverted else stored
        # Only changed pixels get a new index, since two indices of one colour may be two classes.
        stored = read_samples(page)
        colours = 1 if self.palette is not None else self.colours
        if self.palette is not None:
            table, shown, indices = self.palette, pixels[..., :3], stored[..., 0]
        else:
            table = self._as_bytes(np.arange(self._highest + 1)[:: -1 if self.inverted else 1, None])
            shown, indices = pixels[..., :colours, None], stored[..., :colours]
        changed = (table[indices] != shown).any(-1)
        allowed = np.flatnonzero(np.arange(len(table)) != self.nodata)
        indices[changed] = allowed[nearest(shown[changed], table[allowed])]
        return stored

    @property
    def _highest(self) -> int:
        return int(2**self.bits - 1)

    def _as_bytes(self, stored: Pixels) -> Pixels:
        stretched = np.rint(np.arange(self._highest + 1) * 255 / self._highest).astype(np.uint8)
        return np.asarray(stretched[stored])


def read_samples(page: TiffPage) -> Pixels:
    """H x W x S, whether the file has them pixel by pixel or band by band."""
    planes = page.asarray(squeeze=False)[:, 0]
    samples = planes[0] if len(planes) == 1 else np.ascontiguousarray(np.moveaxis(planes[..., 0], 0, 2))
    return samples.astype(np.uint8) if samples.dtype == bool else samples


def _nodata(page: TiffPage, dtype: np.dtype[np.generic]) -> float | None:
    """GDAL's value for what was not measured, if a sample can have it."""
    try:
        value = float(str(page.tags.valueof(NODATA)).replace(",", "."))
    except ValueError:
        return None
    if dtype.kind != "f":
        return int(value) if value.is_integer() and 0 <= value < 2**page.bitspersample else None
    # The text is rounded, and often lands just beyond the type's lowest number.
    highest = float(np.finfo(dtype.name).max)
    return float(np.array(np.clip(value, -highest, highest) if np.isfinite(value) else value, dtype))
