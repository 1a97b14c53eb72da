"""WebP, always written without loss."""

from dataclasses import replace
from pathlib import Path

from deglare.media import pillow, vips
from deglare.media.metadata import exif, iptc
from deglare.media.metadata.dropped import Dropped
from deglare.media.picture import Picture


def read(path: Path) -> Picture:
    with vips.opened(path, "webpload") as image:
        picture = vips.to_picture(image)
    return replace(picture, tags=replace(picture.tags, dpi=exif.resolution(picture.tags.exif)))


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    tags = picture.tags
    metadata = {
        "icc_profile": tags.icc,
        "exif": exif.with_resolution(tags.exif, tags.dpi),
        "xmp": iptc.in_xmp(tags.iptc, tags.xmp, dropped),
    }
    stated = {name: block for name, block in metadata.items() if block}
    # `exact` keeps the colours under transparent pixels; `quality` is the effort here.
    options = {"lossless": True, "exact": True, "method": 1, "quality": 20}
    path.write_bytes(pillow.encode(pillow.to_image(picture), "WEBP", **stated, **options))
