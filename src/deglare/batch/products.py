"""The files that can be made from a result: how each is named, and what it holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from deglare.errors import OptionError
from deglare.inference.result import Inspection, Result
from deglare.inference.tiling import tiles
from deglare.media.encoding import Encoding
from deglare.media.formats import WRITABLE
from deglare.media.images import write_picture
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import orientation, oriented

Consumer = Literal["colmap", "meshroom"]
OVERLAY_COLOUR = np.array([255, 0, 160])
HEAT = (3 * np.arange(256)[:, None] - [0, 255, 510]).clip(0, 255).astype(np.uint8)
"""Black through red and yellow to white."""
LOSSLESS = (".png", ".tif", ".tiff")


@dataclass(frozen=True)
class Product:
    destination: str
    """A folder or, for a single input file, a file name."""
    name: Callable[[Path], Path]
    """From an input's path within its folder to the output's path within `destination`."""
    render: Callable[[Picture, Result], Picture]
    suffixes: tuple[str, ...] = LOSSLESS
    """What a `destination` that is a file name may end in. With none, it is always a folder."""
    is_result: bool = False
    """It is the input without its glare, and not a layer about it."""

    def write(self, picture: Picture, result: Result, target: Path) -> None:
        unchanged = self.is_result and not result.specular.max()
        write_picture(self.render(picture, result), target, unchanged=unchanged)


@dataclass(frozen=True)
class MaskStyle:
    dilate: int = 0
    soft: bool = False
    consumer: Consumer | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.dilate <= 10_000:
            raise OptionError(f"dilate must be from 0 to 10000 pixels, not {self.dilate}")
        if self.soft and self.consumer:
            raise OptionError(f"{self.consumer} needs masks of strictly 0 and 255; leave out --soft")

    def hard_mask(self, result: Result) -> NDArray[np.bool_]:
        return self._dilated(result.mask)

    def pixels(self, result: Result) -> Pixels:
        if self.soft:
            return self._dilated(result.soft_mask)
        mask = self.hard_mask(result)
        return (~mask if self.consumer else mask) * np.uint8(255)

    def name(self, path: Path) -> Path:
        match self.consumer:
            case "colmap":
                return path.with_name(path.name + ".png")
            case "meshroom":
                return Path(path.stem + ".png")
        return _as_png(path)

    def _dilated(self, mask: Pixels) -> Pixels:
        if not self.dilate:
            return mask
        from scipy import ndimage

        dilated: Pixels = ndimage.maximum_filter(mask, 2 * self.dilate + 1)
        return dilated


def diffuse_pictures(destination: str) -> Product:
    return Product(
        destination,
        lambda path: path if path.suffix.lower() in WRITABLE else _as_png(path),
        lambda picture, result: replace(picture, pixels=result.diffuse, original=picture.pixels),
        tuple(WRITABLE),
        is_result=True,
    )


def masks(destination: str, style: MaskStyle) -> Product:
    def render(_: Picture, result: Result) -> Picture:
        return Picture(style.pixels(result))

    return Product(destination, style.name, render, () if style.consumer else LOSSLESS)


def flags(destination: str, field: Literal["clipped", "guessed"]) -> Product:
    def render(_: Picture, result: Result) -> Picture:
        return Picture(getattr(result, field) * np.uint8(255))

    return Product(destination, _as_png, render)


def specular_layers(destination: str) -> Product:
    def render(picture: Picture, result: Result) -> Picture:
        # The ink added to a CMYK picture's first three plates is the light taken from red, green and blue.
        colours = min(picture.colours, 3)
        return Picture(np.atleast_3d(result.specular)[..., :colours])

    # Only TIFF holds floats, so a TIFF's layer stays one.
    return Product(
        destination, lambda path: path if path.suffix.lower() in LOSSLESS else _as_png(path), render
    )


def overlays(destination: str, style: MaskStyle) -> Product:
    def render(picture: Picture, result: Result) -> Picture:
        encoding, pixels, mask = Encoding.of(picture), np.atleast_3d(picture.pixels), style.hard_mask(result)
        overlay = np.empty((*mask.shape, 3), np.uint8)
        for tile in tiles(*mask.shape):
            part = overlay[tile.kept]
            part[:] = np.moveaxis(np.rint(encoding.display(pixels[tile.kept]) * 255), 0, 2)
            part[mask[tile.kept]] = 0.35 * part[mask[tile.kept]] + 0.65 * OVERLAY_COLOUR
        # An overlay is for looking at, so it turns as the picture does.
        return Picture(overlay, oriented(orientation(picture.tags)))

    return Product(destination, _as_png, render, tuple(WRITABLE))


def heatmaps(destination: str, inspect: Callable[[Picture], Inspection]) -> Product:
    def render(picture: Picture, _: Result) -> Picture:
        levels = np.hstack([np.rint(plane * 255).astype(np.uint8) for plane in inspect(picture).attention])
        return Picture(HEAT[levels])

    return Product(destination, _as_png, render, tuple(WRITABLE))


def _as_png(path: Path) -> Path:
    return path.with_suffix(".png")
