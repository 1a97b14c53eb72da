"""Between pictures and libvips, which decodes most formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyvips

from deglare.errors import ImageError
from deglare.forking import ForkGuard
from deglare.media.picture import Picture, Tags, check_header
from deglare.media.tags import EXIF_PREFIX

MM_PER_INCH = 25.4
FORK_GUARD = ForkGuard("libvips, which reads and writes image files,")


@contextmanager
def opened(path: Path, loader: str) -> Iterator[pyvips.Image]:
    """The file's header. Its pixels can be pulled once, inside the block."""
    FORK_GUARD.check()
    # By descriptor, libvips neither reads `[...]` in a name as options nor serves pixels from its cache.
    with path.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        yield getattr(pyvips.Image, f"{loader}_source")(source, access="sequential", fail_on="error")


def field(image: pyvips.Image, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None


def to_picture(image: pyvips.Image, frames: int | None = None) -> Picture:
    check_header(image.width, image.height, frames or field(image, "n-pages") or 1)
    cmyk = image.interpretation == "cmyk"
    if image.bands > 4 + cmyk:
        raise ImageError(f"{image.bands}-channel {image.interpretation} is not gray, RGB or CMYK")
    icc, exif, xmp = (field(image, name) for name in ("icc-profile-data", "exif-data", "xmp-data"))
    bits = field(image, "bits-per-sample") or 8
    return Picture(
        image.numpy().reshape(image.height, image.width, *[image.bands] * (image.bands > 1)),
        Tags(icc, exif and exif.removeprefix(EXIF_PREFIX), xmp),
        cmyk=cmyk,
        packed_bits=bits if bits < 8 and image.bands == 1 else None,
    )


def from_picture(picture: Picture) -> pyvips.Image:
    """The pixels alone, shared and not copied."""
    FORK_GUARD.check()
    pixels = picture.pixels
    samples = {"uint8": "uchar", "uint16": "ushort", "float32": "float", "float64": "double"}[
        pixels.dtype.name
    ]
    height, width = pixels.shape[:2]
    image = pyvips.Image.new_from_memory(pixels.ravel().data, width, height, picture.channels, samples)
    gray, colour = ("grey16", "rgb16") if samples == "ushort" else ("b-w", "srgb")
    return image.copy(interpretation="cmyk" if picture.cmyk else gray if picture.channels < 3 else colour)
