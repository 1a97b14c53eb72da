"""Edits to an EXIF block. Nothing in it ever moves, because maker notes hold absolute offsets."""

import re
import struct
from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction

from deglare.media.metadata.dropped import SHOWS_GLARE, Dropped
from deglare.media.metadata.segments import embedded
from deglare.media.tags import byte_order

SHORT, LONG, RATIONAL = 3, 4, 5
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 282, 283, 296
UNITS_PER_INCH = {2: 1, 3: 2.54}
EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)
STRIP_OFFSETS, STRIP_LENGTHS = 273, 279
PREVIEW_POINTERS = {
    0x0202: (0x0201,),
    0x0102: (0x0100, 0x0101),
    0x1037: (0x1035, 0x1036),
    0x0089: (0x0088,),
    0x0003: (0x0004,),
}
"""From the tag for a preview's length to those for its place: Nikon, Olympus (two), Minolta and Pentax."""
PREVIEW_PADDING = 4096
THUMBNAIL = "EXIF thumbnail"


class Directory:
    """One directory of a TIFF structure; by default the first. Raises `struct.error` if it is cut short."""

    def __init__(self, block: bytes, start: int | None = None) -> None:
        self.block, self.order = block, byte_order(block)
        start = self.number(4) if start is None else start
        self.link = start + 2 + 12 * self.number(start, "H")
        """Where the offset of the next directory is."""
        self.entries = {self.number(place, "H"): place for place in range(start + 2, self.link, 12)}
        """From each tag to where its 12 bytes are."""

    def number(self, place: int, code: str = "I") -> int:
        return int(struct.unpack_from(self.order + code, self.block, place)[0])

    def values(self, tag: int) -> tuple[int, ...]:
        """A tag's whole numbers; two for each rational."""
        if (place := self.entries.get(tag)) is None:
            return ()
        kind, count = self.number(place + 2, "H"), self.number(place + 4)
        code = f"{self.order}{count * (1 + (kind == RATIONAL))}{'H' if kind == SHORT else 'I'}"
        inline = struct.calcsize(code) <= 4
        return struct.unpack_from(code, self.block, place + 8 if inline else self.number(place + 8))


def without_previews(exif: bytes, dropped: Dropped) -> bytes:
    edited = bytearray(without_embedded(exif, dropped))
    with suppress(struct.error):  # Too short to hold a thumbnail's directory.
        main = Directory(exif)
        if start := main.number(main.link):
            edited[main.link : main.link + 4] = bytes(4)
            bare = Directory(exif, start)
            for offset, length in zip(bare.values(STRIP_OFFSETS), bare.values(STRIP_LENGTHS), strict=False):
                if offset > start:
                    edited[offset : offset + length] = bytes(len(exif[offset : offset + length]))
                    dropped[THUMBNAIL] = SHOWS_GLARE
    return bytes(edited)


def without_embedded(block: bytes, dropped: Dropped) -> bytes:
    """With zeros in place of each JPEG in an EXIF block or a maker note."""
    edited, previews = bytearray(block), list(embedded(block))
    for preview in previews:
        edited[preview] = bytes(preview.stop - preview.start)
        dropped[THUMBNAIL] = SHOWS_GLARE
    return without_pointers(bytes(edited), [preview.stop - preview.start for preview in previews])


def without_pointers(exif: bytes, lengths: Collection[int]) -> bytes:
    """Zero the maker note's entries that point at previews of these lengths."""
    edited = bytearray(exif)
    # A maker note has its own byte order and layout, so its entries are known by their content.
    for order in "<>" if lengths else "":
        for tag, neighbours in PREVIEW_POINTERS.items():
            for found in re.finditer(re.escape(struct.pack(order + "HHI", tag, LONG, 1)), exif[:-4]):
                (stated,) = struct.unpack_from(order + "I", exif, found.end())
                if any(0 <= stated - length < PREVIEW_PADDING for length in lengths):
                    heads = [struct.pack(order + "HHI", each, LONG, 1) for each in (tag, *neighbours)]
                    near = range(found.start() - 24, min(found.start() + 13, len(exif) - 11), 12)
                    places = [place for place in near if exif[place : place + 8] in heads]
                    for place in places if len(places) > 1 else ():
                        edited[place + 8 : place + 12] = bytes(4)
    return bytes(edited)


def resolution(exif: bytes | None) -> tuple[float, float] | None:
    """In dots per inch."""
    with suppress(struct.error, ValueError, KeyError, ZeroDivisionError):
        main = Directory(exif or b"")
        (unit,) = main.values(RESOLUTION_UNIT) or (2,)
        (x, per_x), (y, per_y) = main.values(X_RESOLUTION), main.values(Y_RESOLUTION)
        if x and y:
            return x / per_x * UNITS_PER_INCH[unit], y / per_y * UNITS_PER_INCH[unit]
    return None


def with_resolution(exif: bytes | None, dpi: tuple[float, float] | None) -> bytes | None:
    """For formats that have no other place for it. The first directory is written again at the end."""
    stated = resolution(exif)
    if not dpi or (stated and all(abs(old - new) < 0.02 for old, new in zip(stated, dpi, strict=True))):
        return exif
    main = Directory(exif or EMPTY)
    order, block = main.order, main.block + bytes(len(main.block) % 2)
    entries = {tag: block[place : place + 12] for tag, place in main.entries.items()}
    entries[RESOLUTION_UNIT] = struct.pack(order + "HHIHH", RESOLUTION_UNIT, SHORT, 1, 2, 0)
    for tag, dots in zip((X_RESOLUTION, Y_RESOLUTION), dpi, strict=True):
        entries[tag] = struct.pack(order + "HHII", tag, RATIONAL, 1, len(block))
        block += struct.pack(order + "II", *as_rational(dots))
    directory = struct.pack(order + "H", len(entries)) + b"".join(map(entries.__getitem__, sorted(entries)))
    return block[:4] + struct.pack(order + "I", len(block)) + block[8:] + directory + bytes(4)


def as_rational(dots: float) -> tuple[int, int]:
    return Fraction(dots).limit_denominator(100 if dots < 2**24 else 1).as_integer_ratio()
