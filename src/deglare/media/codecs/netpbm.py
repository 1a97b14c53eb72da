"""PGM and PPM, with their stated white level."""

from pathlib import Path

import netpbmfile
import numpy as np

from deglare.media.metadata.dropped import Dropped
from deglare.media.picture import Picture, check_header


def read(path: Path) -> Picture:
    with netpbmfile.NetpbmFile(path) as file:
        check_header(file.width, file.height, file.frames)
        pixels = file.asarray()
        return Picture(pixels.astype(pixels.dtype.newbyteorder("="), copy=False), white_level=file.maxval)


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    return picture, ["white level"] * (_white_of(picture) != np.iinfo(picture.pixels.dtype).max)


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    white = _white_of(picture)
    height, width = picture.pixels.shape[:2]
    header = f"{'P5' if picture.channels == 1 else 'P6'} {width} {height} {white}\n"
    # netpbmfile writes through NumPy, which does not report a failure of its last write.
    with path.open("wb") as file:
        file.write(header.encode())
        file.write(np.ascontiguousarray(picture.pixels, "u1" if white < 256 else ">u2").data)


def _white_of(picture: Picture) -> int:
    """The source's own, whatever the user has stated. No sample may lie above it."""
    if picture.source:
        with netpbmfile.NetpbmFile(picture.source) as file:
            return int(file.maxval)
    highest, white = int(np.iinfo(picture.pixels.dtype).max), int(picture.white_level or 0)
    return white if 255 < white < highest and picture.pixels.max() <= white else highest
