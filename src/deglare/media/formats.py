"""The file formats: how to recognise each, and what it can hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from deglare.errors import ImageError, OutputError, UnsupportedError
from deglare.files import RAW, UNSUPPORTED_SUFFIXES
from deglare.media.picture import Picture
from deglare.media.tags import orientation

EIGHT_BIT = ("uint8",)
INTEGERS = ("uint8", "uint16")
TAG_NAMES = {"icc": "ICC profile", "exif": "EXIF", "xmp": "XMP", "iptc": "IPTC", "dpi": "resolution"}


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
    bands: bool = False
    """It holds channels beside the colours and one alpha."""
    tags: tuple[str, ...] = tuple(TAG_NAMES)
    longest_side: int = 2**31 - 1

    def check_holds(self, picture: Picture, target: Path) -> None:
        samples, side = picture.pixels.dtype.name, max(picture.pixels.shape[:2])
        gray, extras = picture.colours == 1, picture.extras
        lacks = {
            # A picture that came from this format fits it, as 10-bit AVIF does.
            f"{samples} samples": samples not in self.samples and not picture.source,
            "an alpha channel": picture.has_alpha and not self.alpha,
            "bands beside colour and alpha": (len(extras) > 1 or "data" in extras) and not self.bands,
            "CMYK": picture.cmyk and not self.cmyk,
            "the orientation tag": "exif" not in self.tags and orientation(picture.tags) != 1,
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
        "TIFF",
        "tiff",
        rb"II[*+]\0|MM\0[*+]",
        (".tif", ".tiff"),
        (*INTEGERS, "float16", "float32", "float64"),
        cmyk=True,
        bands=True,
    ),
    Format("WebP", "webp", rb"RIFF....WEBP", (".webp",), longest_side=16383),
    Format("AVIF", "avif", rb"....ftyp(....)*avi[fs]", (".avif",), longest_side=16384),
    Format("HEIC", "heic", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", ()),
    Format("BMP", "bmp", rb"BM....\0\0\0\0", (".bmp",), alpha=False, tags=("dpi",)),
    Format("PGM/PPM", "netpbm", rb"P[2356]\s", (".pgm", ".ppm", ".pnm"), INTEGERS, alpha=False, tags=()),
)
WRITABLE = {suffix: format_ for format_ in FORMATS for suffix in format_.suffixes}
UNSUPPORTED = {
    RAW: rb"II\*\0....(CR\x02|IIII)|II(R[OS]|U\0|\x1a\0\0\0HEAP)|MMOR|\0MRM|FUJIFILMCCD|FOVb|....ftypcrx ",
    "OpenEXR": rb"v/1\x01",
    "DICOM": rb".{128}DICM",
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
    "Photoshop": rb"8BPS",
}
"""The first bytes of the formats that are refused by name."""


def format_of_file(path: Path) -> Format:
    """By content, because files from the web often have the wrong suffix."""
    with path.open("rb") as file:
        start = file.read(132)
    found = next((each for each in FORMATS if re.match(each.signature, start[:40], re.DOTALL)), None)
    if not found or found.name == "TIFF":
        # Most raw files and some DICOM files begin as a TIFF does, and not all of them have a mark.
        marked = (name for name, signature in UNSUPPORTED.items() if re.match(signature, start, re.DOTALL))
        named = UNSUPPORTED_SUFFIXES.get(path.suffix.lower()) if start else None
        if name := next(marked, named):
            raise UnsupportedError.named(name)
    if found:
        return found
    names = ", ".join(format_.name for format_ in FORMATS)
    raise ImageError(f"not an image in a supported format ({names})" if start else "the file is empty")


def format_for_name(path: Path) -> Format:
    if path.suffix.lower() not in WRITABLE:
        raise OutputError(f"{path}: must end in {' '.join(WRITABLE)}")
    return WRITABLE[path.suffix.lower()]
