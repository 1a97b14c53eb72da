"""TIFF. A TIFF made from a TIFF differs from it only in its samples, and in what those make stale."""

from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from deglare.media.codecs.tiff import directories, levels, tags
from deglare.media.codecs.tiff.opening import REDUCED, opened
from deglare.media.codecs.tiff.samples import Samples, read_samples
from deglare.media.codecs.tiff.writing import write
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import ORIENTATION, as_stored

__all__ = ["portable", "read", "write"]


def read(path: Path) -> Picture:
    with opened(path) as (page, mask), path.open("rb") as file:
        samples = Samples.of(page)
        is_raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
        stored = _from_ycbcr(path, page) if is_raw_ycbcr else read_samples(page)
        picture = samples.to_picture(stored, read_samples(mask)[..., 0] > 0 if mask else None)
        stated = tags.tags_of(directories.read(file)[0])
        black = 0 if samples.inverted else levels.black_level(page, stated.xmp)
        return replace(picture, tags=stated, white_level=levels.white_level(page, picture), black_level=black)


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    assert picture.source
    with picture.source.open("rb") as file:
        main, *others = directories.read(file)
    names = tags.unportable(main, picture.tags)
    has_overviews = any(other.number(tags.SUBFILE_TYPE) & REDUCED for other in others)
    if has_overviews or directories.SUB_DIRECTORIES in main.entries:
        names.append("overviews")
    if picture.pixels.dtype == np.uint16 and 8 < main.number(tags.BITS) < 16:
        names.append("bit depth")
    if picture.extras == ("premultiplied",) and picture.pixels.dtype.kind == "u":
        picture = _with_straight_alpha(picture)
    return picture, names


def _from_ycbcr(path: Path, page: TiffPage) -> Pixels:
    """With libtiff, since tifffile neither converts these nor undoes their subsampling."""
    rgb = imagecodecs.tiff_decode(path.read_bytes(), asrgb=True)[..., :3]
    # libtiff mirrors the pixels by the orientation tag, but never transposes them.
    return np.ascontiguousarray(as_stored(rgb, (page.tags.valueof(ORIENTATION, 1) - 1) % 4 + 1))


def _with_straight_alpha(picture: Picture) -> Picture:
    pixels, opaque = picture.pixels.copy(), np.iinfo(picture.pixels.dtype).max
    for row in pixels:
        row[:, :-1] = np.rint(row[:, :-1] * (opaque / np.maximum(row[:, -1:], 1))).clip(max=opaque)
    return replace(picture, pixels=pixels, extras=("alpha",))
