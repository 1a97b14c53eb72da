"""Photoshop's image resources, which carry IPTC, clipping paths and a thumbnail in JPEG and TIFF."""

import struct
from collections.abc import Iterator

from deglare.media.metadata.dropped import SHOWS_GLARE, Dropped

SIGNATURE = b"8BIM"
IPTC = 1028
THUMBNAILS = (1033, 1036)
RESTATED = (IPTC, 1005, 1061, *THUMBNAILS)
"""IPTC, the resolution, IPTC's checksum and thumbnails: nothing that another format would miss."""


def _resources(block: bytes) -> Iterator[tuple[int, slice, bytes]]:
    """Each one's number, its place and its content."""
    start = 0
    while block.startswith(SIGNATURE, start) and start + 12 <= len(block):
        content = start + 12 + block[start + 6] // 2 * 2  # After a name that is padded to an even length.
        length = int.from_bytes(block[content - 4 : content])
        end = content + length + length % 2
        yield (
            int.from_bytes(block[start + 4 : start + 6]),
            slice(start, end),
            block[content : content + length],
        )
        start = end


def iptc_of(block: bytes) -> bytes | None:
    return next((content for number, _, content in _resources(block) if number == IPTC), None)


def has_more_than_iptc(block: bytes) -> bool:
    return any(number not in RESTATED for number, _, _ in _resources(block))


def holding(iptc: bytes) -> bytes:
    return SIGNATURE + struct.pack(">HHI", IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)


def without_previews(block: bytes, dropped: Dropped) -> bytes:
    edited = bytearray(block)
    for number, place, _ in reversed(list(_resources(block))):
        if number in THUMBNAILS:
            del edited[place]
            dropped["Photoshop thumbnail"] = SHOWS_GLARE
    return bytes(edited)
