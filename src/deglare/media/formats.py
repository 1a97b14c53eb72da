"""The file formats: how to recognise each, and what it can hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from deglare.errors import ImageError, OutputError
from deglare.media.picture import Picture
from deglare.media.tags import orientation

EIGHT_BIT = ("uint8",)
INTEGERS = ("uint8", "uint16")


@dataclass(frozen=True)
class Format:
    name: str
    codec: str
    """The module in `codecs`."""
    signature: bytes
    """A pattern for the first bytes of a file."""
    suffixes: tuple[str, ...]
    """The suffixes that ask for it as an output; none if it is only read."""
    samples: tuple[str, ...] = EIGHT_BIT
    alpha: bool = True
    cmyk: bool = False
    orientation: bool = True
    longest_side: int = 2**31 - 1

    def check_holds(self, picture: Picture, target: Path) -> None:
        samples, side = picture.pixels.dtype.name, max(picture.pixels.shape[:2])
        gray = picture.channels < 3
        lacks = {
            # A picture that came from this format fits it, as 10-bit AVIF does.
            f"{samples} samples": samples not in self.samples and not picture.source,
            "an alpha channel": picture.has_alpha and not self.alpha,
            "CMYK": picture.cmyk and not self.cmyk,
            "the orientation tag": not self.orientation and orientation(picture.tags) != 1,
            f"a side of {side} pixels": side > self.longest_side,
            "colour in a .pgm file": target.suffix.lower() == ".pgm" and not gray and not picture.source,
        }
        for what, lacking in lacks.items():
            if lacking:
                raise OutputError(f"{target}: {self.name} cannot hold {what}; write a .tif file instead")


FORMATS = (
    Format(
        "JPEG",
        "jpeg",
        rb"\xff\xd8\xff",
        (".jpg", ".jpeg", ".jpe", ".jfif"),
        alpha=False,
        cmyk=True,
        longest_side=65500,
    ),
    Format("PNG", "png", rb"\x89PNG", (".png",), INTEGERS),
    Format(
        "TIFF", "tiff", rb"II[*+]\0|MM\0[*+]", (".tif", ".tiff"), (*INTEGERS, "float32", "float64"), cmyk=True
    ),
    Format("WebP", "webp", rb"RIFF....WEBP", (".webp",), longest_side=16383),
    Format("AVIF", "avif", rb"....ftyp(....)*avi[fs]", (".avif",), longest_side=16384),
    Format("HEIC", "heic", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", ()),
    Format("BMP", "bmp", rb"BM....\0\0\0\0", (".bmp",), alpha=False, orientation=False),
    Format(
        "PGM/PPM", "netpbm", rb"P[2356]\s", (".pgm", ".ppm", ".pnm"), INTEGERS, alpha=False, orientation=False
    ),
)
WRITABLE = {suffix: format_ for format_ in FORMATS for suffix in format_.suffixes}


def format_of_file(path: Path) -> Format:
    """By content, because files from the web often have the wrong suffix."""
    with path.open("rb") as file:
        start = file.read(40)
    for format_ in FORMATS:
        if re.match(format_.signature, start, re.DOTALL):
            return format_
    names = ", ".join(format_.name for format_ in FORMATS)
    raise ImageError(f"not an image in a supported format ({names})" if start else "the file is empty")


def format_for_name(path: Path) -> Format:
    if path.suffix.lower() not in WRITABLE:
        raise OutputError(f"{path}: must end in {' '.join(WRITABLE)}")
    return WRITABLE[path.suffix.lower()]
