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
    netpbmfile.imwrite(
        path, picture.pixels, magicnumber="P5" if picture.channels == 1 else "P6", maxval=white
    )
