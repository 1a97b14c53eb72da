"""AVIF, always written without loss."""

from dataclasses import replace
from pathlib import Path

import pyvips
from PIL import AvifImagePlugin, Image

from deglare.media import pillow, vips
from deglare.media.picture import Picture
from deglare.media.tags import made_upright


def read(path: Path) -> Picture:
    with vips.opened(path, "heifload") as image, AvifImagePlugin.AvifImageFile(path) as header:
        picture = vips.to_picture(image, max(header.n_frames, image.get("n-pages")))
        exif = picture.tags.exif
    # The decoder has applied the container's rotation, so the tag must not ask for it again.
    return replace(picture, tags=replace(picture.tags, exif=exif and made_upright(exif)))


def write(picture: Picture, path: Path) -> None:
    bits = 8
    if picture.source:
        with vips.opened(picture.source, "heifload") as original:
            bits = original.get("bits-per-sample")
    image = vips.from_picture(picture)
    # libvips writes only the tags that it has parsed itself, so it gets them on a one-pixel carrier.
    carrier = pillow.encode(Image.new("RGB", (1, 1)), "WEBP", **pillow.tag_options(picture))
    parsed = pyvips.Image.webpload_buffer(carrier)
    for name in parsed.get_fields():
        if name.startswith(("exif-", "icc-", "xmp-", "orientation", "resolution-")):
            image.set_type(parsed.get_typeof(name), name, parsed.get(name))
    image = image.copy(xres=parsed.xres, yres=parsed.yres)
    path.write_bytes(image.heifsave_buffer(compression="av1", lossless=True, bitdepth=bits, effort=0))
