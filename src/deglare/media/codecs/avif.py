"""AVIF, always written without loss."""

import secrets
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips
from PIL import AvifImagePlugin

from deglare.media import vips
from deglare.media.metadata import exif, iptc
from deglare.media.metadata.dropped import SHOWS_GLARE, Dropped
from deglare.media.metadata.heif import other_pictures
from deglare.media.picture import Picture
from deglare.media.tags import made_upright, orientation


def read(path: Path) -> Picture:
    with vips.opened(path, "heifload") as image, AvifImagePlugin.AvifImageFile(path) as header:
        picture = vips.to_picture(image, max(header.n_frames, image.get("n-pages")))
        block = picture.tags.exif
    # The decoder has applied the container's rotation, so the tag must not ask for it again.
    tags = replace(picture.tags, exif=block and made_upright(block), dpi=exif.resolution(block))
    # It has also stretched 10 or 12 bits to 16.
    return replace(picture, tags=tags, white_level=np.iinfo(picture.pixels.dtype).max)


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    assert picture.source
    return picture, other_pictures(picture.source)


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    bits, tags = 8, picture.tags
    if picture.source:
        dropped |= dict.fromkeys(other_pictures(picture.source), SHOWS_GLARE)
        with vips.opened(picture.source, "heifload") as original:
            bits = original.get("bits-per-sample")
    image, block = vips.from_picture(picture), exif.with_resolution(tags.exif, tags.dpi)
    for name, blob in (
        ("icc-profile-data", tags.icc),
        ("xmp-data", iptc.in_xmp(tags.iptc, tags.xmp, dropped)),
    ):
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    # libvips rebuilds EXIF, which breaks maker notes. So it gets a filler, and the block goes in its place.
    filler = secrets.token_hex(len(block or b"") // 2 + 8)
    image.set_type(pyvips.GValue.gstr_type, "exif-ifd0-ImageDescription", filler)
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation(tags))
    keep = "all" if block else "icc|xmp"
    encoded = bytearray(
        image.heifsave_buffer(compression="av1", lossless=True, bitdepth=bits, effort=0, keep=keep)
    )
    if block:
        place = encoded.index(filler.encode())
        start, end = max(encoded.rfind(mark, 0, place) for mark in (b"II*\0", b"MM\0*")), place + len(filler)
        encoded[start:end] = block.ljust(end - start, b"\0")
    path.write_bytes(encoded)
