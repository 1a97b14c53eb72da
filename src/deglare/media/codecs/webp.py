"""WebP, always written without loss."""

from pathlib import Path

from deglare.media import pillow, vips
from deglare.media.picture import Picture


def read(path: Path) -> Picture:
    with vips.opened(path, "webpload") as image:
        return vips.to_picture(image)


def write(picture: Picture, path: Path) -> None:
    # `exact` keeps the colours under transparent pixels; `quality` is the effort here.
    options = {"lossless": True, "exact": True, "method": 1, "quality": 20}
    path.write_bytes(
        pillow.encode(pillow.to_image(picture), "WEBP", **pillow.tag_options(picture), **options)
    )
