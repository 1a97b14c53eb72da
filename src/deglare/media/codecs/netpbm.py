"""PGM and PPM, with their stated white level."""

from pathlib import Path

import netpbmfile
import numpy as np

from deglare.media.picture import Picture, check_header


def read(path: Path) -> Picture:
    with netpbmfile.NetpbmFile(path) as file:
        check_header(file.width, file.height, file.frames)
        pixels = file.asarray()
        return Picture(pixels.astype(pixels.dtype.newbyteorder("="), copy=False), white_level=file.maxval)


def write(picture: Picture, path: Path) -> None:
    white = picture.white_level or np.iinfo(picture.pixels.dtype).max
    height, width = picture.pixels.shape[:2]
    header = f"{'P5' if picture.channels == 1 else 'P6'} {width} {height} {white}\n"
    # netpbmfile writes through NumPy, which does not report a failure of its last write.
    with path.open("wb") as file:
        file.write(header.encode())
        file.write(np.ascontiguousarray(picture.pixels, "u1" if white < 256 else ">u2").data)
