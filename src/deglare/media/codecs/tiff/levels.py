"""The black and white levels that a TIFF states."""

import re

import numpy as np
from tifffile import DATATYPE, TiffPage

from deglare.media.metadata import xmp
from deglare.media.picture import Picture

MAX_SAMPLE_VALUE, BLACK_LEVEL, WHITE_LEVEL = 281, 50714, 50717


def black_level(page: TiffPage, packet: bytes | None) -> float:
    """The highest, if each colour or cell has its own. Drones' multispectral cameras state theirs in XMP."""
    found = xmp.element(rb"Camera:BlackCurrent").search(packet or b"")
    attribute = xmp.value(packet or b"", rb"(?:Camera:BlackCurrent|drone-dji:BlackLevel)")
    text = re.sub(rb"<[^>]*>", b" ", found[0]) if found else attribute[1] if attribute else b""
    return max([0, *(_numbers(page, BLACK_LEVEL) or map(float, re.findall(rb"\d+(?:\.\d+)?", text)))])


def white_level(page: TiffPage, picture: Picture) -> float | None:
    if (stated := min(_numbers(page, WHITE_LEVEL), default=0)) > 0:
        return stated
    if picture.pixels.dtype != np.uint16:
        return None
    if page.bitspersample < 16 or "premultiplied" in picture.extras:
        return float(2**page.bitspersample - 1)
    # Programs also put the brightest sample here, or 65535 whatever the camera gave.
    highest = max(_numbers(page, MAX_SAMPLE_VALUE), default=0)
    is_depth = highest in {2**bits - 1 for bits in range(8, 16)}
    return highest if is_depth and np.percentile(picture.pixels[::8, ::8], 99) <= highest else None


def _numbers(page: TiffPage, code: int) -> list[float]:
    tag = page.tags.get(code)
    if tag is None or isinstance(tag.value, str | bytes):
        return []
    values = np.ravel(tag.value).astype(float)
    if tag.dtype in (DATATYPE.RATIONAL, DATATYPE.SRATIONAL):
        values = values[::2] / np.maximum(values[1::2], 1)
    return [float(value) for value in values]
