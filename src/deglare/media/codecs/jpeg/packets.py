"""A JPEG's XMP: one standard packet, and an extended one that is cut into many segments."""

import hashlib
import struct
from typing import NamedTuple

from deglare.media.codecs.jpeg import kinds
from deglare.media.metadata import xmp
from deglare.media.metadata.segments import LONGEST, Segment, first

LINK = rb"xmpNote:HasExtendedXMP"
PIECE = 65400


class Packets(NamedTuple):
    standard: bytes
    extended: bytes


def read(segments: list[Segment]) -> Packets:
    standard = first(segments, kinds.XMP) or b""
    link = xmp.value(standard, LINK)
    # Each piece has the packet's checksum and length, and then its own offset.
    pieces = [
        piece for piece in kinds.contents(segments, kinds.EXTENDED_XMP) if link and piece[:32] == link[1]
    ]
    return Packets(standard, b"".join(piece[40:] for piece in sorted(pieces, key=lambda piece: piece[36:40])))


def written(segments: list[Segment], packets: Packets) -> list[Segment]:
    """The segments with these packets. One that has not changed keeps its segments."""
    standard, extended = packets
    if len(kinds.XMP.payload + standard) > LONGEST:
        whole = xmp.without(standard, LINK)
        link = xmp.description(
            {"xmpNote": "http://ns.adobe.com/xmp/note/"}, f"<{LINK.decode()}>-</{LINK.decode()}>"
        )
        standard, extended = xmp.with_descriptions(None, link) or b"", xmp.merged(extended, whole) or whole
    if extended != read(segments).extended and (old := xmp.value(standard, LINK)):
        checksum = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper().encode()
        standard = standard[: old.start(1)] + checksum + standard[old.end(1) :]
        pieces = [
            checksum + struct.pack(">II", len(extended), number * PIECE) + piece
            for number, piece in enumerate(kinds.pieces(extended, PIECE))
        ]
        segments = kinds.replaced(kinds.with_first(segments, kinds.XMP, standard), kinds.EXTENDED_XMP, pieces)
    return kinds.with_first(segments, kinds.XMP, standard)


def as_one(packets: Packets) -> bytes | None:
    """For the formats that take a packet of any length. None if the two cannot be joined."""
    standard = xmp.without(packets.standard, LINK)
    return xmp.merged(standard, packets.extended) if packets.extended else standard
