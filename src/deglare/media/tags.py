"""Small operations on EXIF and XMP blocks."""

import re
import struct
from dataclasses import replace

from deglare.media.picture import Pixels, Tags

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION = 274
_EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xc0-\xfe].*?(?:\xff\xd9|\Z)", re.DOTALL)
_XMP_THUMBNAILS = re.compile(rb"<(x[am]p:Thumbnails)\b[^<>]*(?<!/)>(?:(?!<\1).)*?</\1>", re.DOTALL)


def without_thumbnails(tags: Tags) -> Tags:
    """Previews would go on showing the glare in file browsers."""
    return replace(
        tags,
        exif=tags.exif and _unlink_thumbnail(blank_previews(tags.exif)),
        xmp=tags.xmp and _XMP_THUMBNAILS.sub(b"", tags.xmp),
    )


def blank_previews(block: bytes) -> bytes:
    """Zero each embedded JPEG where it lies, because maker notes break when anything moves."""
    return _EMBEDDED_JPEG.sub(lambda match: bytes(len(match[0])), block)


def _unlink_thumbnail(exif: bytes) -> bytes:
    order = _byte_order(exif)
    edited = bytearray(exif)
    try:
        (directory,) = struct.unpack_from(order + "I", exif, 4)
        (entries,) = struct.unpack_from(order + "H", exif, directory)
        struct.pack_into("I", edited, directory + 2 + 12 * entries, 0)
    except struct.error:
        return exif  # Too short to hold a link, so it has no thumbnail.
    return bytes(edited)


def orientation(tags: Tags) -> int:
    """EXIF's number for how to turn the stored pixels; 1 is upright."""
    order, entry = _orientation_entry(tags.exif or b"")
    value = (tags.exif or b"").partition(entry)[2][:2]
    return int.from_bytes(value, "little" if order == "<" else "big") or 1


def as_shown(pixels: Pixels, turn: int) -> Pixels:
    """Stored pixels, turned by their `orientation`."""
    across = pixels.swapaxes(0, 1) if 5 <= turn <= 8 else pixels
    return across[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def as_stored(pixels: Pixels, turn: int) -> Pixels:
    return as_shown(pixels, {6: 8, 8: 6}.get(turn, turn))


def _orientation_entry(exif: bytes) -> tuple[str, bytes]:
    """The byte order, and the bytes before the tag's value: its number, its type and a count of one."""
    order = _byte_order(exif)
    return order, struct.pack(order + "HHI", ORIENTATION, 3, 1)


def _byte_order(exif: bytes) -> str:
    return "<" if exif.startswith(b"II") else ">"


def made_upright(exif: bytes) -> bytes:
    """The same block with orientation 1, for pixels that the decoder has already turned."""
    order, entry = _orientation_entry(exif)
    before, found, after = exif.partition(entry)
    return before + entry + struct.pack(order + "H", 1) + after[2:] if found else exif
