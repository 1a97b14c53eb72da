"""BMP."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin

from deglare.media import pillow
from deglare.media.metadata.dropped import Dropped
from deglare.media.picture import Picture, Tags, check_header


def read(path: Path) -> Picture:
    with BmpImagePlugin.BmpImageFile(path) as image:
        check_header(*image.size)
        palette = pillow.palette_of(image)
        pixels = np.asarray(image.convert({"1": "L", "P": "RGB"}.get(image.mode, image.mode)))
        tags = Tags(dpi=image.info["dpi"] if all(image.info.get("dpi", [0])) else None)
        return Picture(pixels, tags, packed_bits=1 if image.mode == "1" else None, palette=palette)


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    palette = picture.palette
    image = pillow.to_image(picture) if palette is None else pillow.to_indexed(picture.pixels, palette)
    packed = image.convert("1") if picture.packed_bits == 1 else image
    path.write_bytes(pillow.encode(packed, "BMP", dpi=picture.tags.dpi or (0, 0)))
