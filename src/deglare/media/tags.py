"""EXIF's orientation: reading it, undoing it, and turning pixels by it."""

import struct

from deglare.media.picture import Pixels, Tags

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION = 274


def orientation(tags: Tags) -> int:
    """EXIF's number for how to turn the stored pixels; 1 is upright."""
    order, entry = _orientation_entry(tags.exif or b"")
    value = (tags.exif or b"").partition(entry)[2][:2]
    return int.from_bytes(value, "little" if order == "<" else "big") or 1


def oriented(turn: int) -> Tags:
    """Tags that hold nothing but an `orientation`."""
    return Tags(exif=b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, ORIENTATION, 3, 1, turn, 0, 0))


def as_shown(pixels: Pixels, turn: int) -> Pixels:
    """Stored pixels, turned by their `orientation`."""
    across = pixels.swapaxes(0, 1) if 5 <= turn <= 8 else pixels
    return across[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def as_stored(pixels: Pixels, turn: int) -> Pixels:
    return as_shown(pixels, {6: 8, 8: 6}.get(turn, turn))


def _orientation_entry(exif: bytes) -> tuple[str, bytes]:
    """The byte order, and the bytes before the tag's value: its number, its type and a count of one."""
    order = byte_order(exif)
    return order, struct.pack(order + "HHI", ORIENTATION, 3, 1)


def byte_order(exif: bytes) -> str:
    return "<" if exif.startswith(b"II") else ">"


def made_upright(exif: bytes) -> bytes:
    """The same block with orientation 1, for pixels that the decoder has already turned."""
    order, entry = _orientation_entry(exif)
    before, found, after = exif.partition(entry)
    return before + entry + struct.pack(order + "H", 1) + after[2:] if found else exif
