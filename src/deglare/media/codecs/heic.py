"""HEIC, for reading only."""

from pathlib import Path

import numpy as np

from deglare.extras import require_extra
from deglare.media.metadata.exif import resolution
from deglare.media.metadata.heif import other_pictures
from deglare.media.picture import Picture, Tags, check_header
from deglare.media.tags import EXIF_PREFIX, made_upright


def read(path: Path) -> Picture:
    require_extra("heic", f"{path}: reading HEIC")
    import pi_heif

    with path.open("rb") as file:
        heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False)
    check_header(heif.size[0], heif.size[1], len(heif))
    # The decoder applies the container's rotation, so the tags must not ask for it again.
    pi_heif.set_orientation(heif.info)
    exif = (heif.info.get("exif") or b"").removeprefix(EXIF_PREFIX)
    tags = Tags(
        heif.info.get("icc_profile"), made_upright(exif) or None, heif.info.get("xmp"), resolution(exif)
    )
    # A copy, because the decoder frees its buffer with `heif`.
    pixels = np.array(heif, order="C")
    # The decoder stretches 10 or 12 bits to 16.
    return Picture(pixels, tags, white_level=np.iinfo(pixels.dtype).max)


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    assert picture.source
    return picture, other_pictures(picture.source)
