"""Leaving out the APP segments, or their parts, that an edit makes stale. All others keep every byte."""

from deglare.media.codecs.jpeg import kinds
from deglare.media.metadata import photoshop
from deglare.media.metadata.dropped import CREDENTIALS, SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.metadata.segments import APP2, LONGEST, START, Segment, first

JFIF_FIELDS = 7
"""The bytes between JFIF's name and the size of its thumbnail."""


def without_stale(segments: list[Segment], dropped: Dropped) -> list[Segment]:
    jfif = first(segments, kinds.JFIF) or b""
    if any(jfif[JFIF_FIELDS : JFIF_FIELDS + 2]):
        segments = kinds.with_first(segments, kinds.JFIF, jfif[:JFIF_FIELDS] + bytes(2))
        dropped["JFIF thumbnail"] = SHOWS_GLARE
    resources = b"".join(kinds.contents(segments, kinds.PHOTOSHOP))
    if (edited := photoshop.without_previews(resources, dropped)) != resources:
        segments = with_resources(segments, edited)
    # The pieces of one JUMBF box share the two bytes after the name.
    signed = {box[:2] for box in kinds.contents(segments, kinds.JUMBF) if b"jumdc2pa" in box[:40]}
    has_flashpix_preview = any(START in stream for stream in kinds.contents(segments, kinds.FLASHPIX))
    kept, in_preview = [], False
    for segment in segments:
        # Some cameras cut a bare JPEG into segments, from APP2 to APP5.
        is_piece = APP2 <= segment.marker <= APP2 + 3 and not kinds.is_known(segment)
        in_preview = is_piece and (in_preview or START in segment.payload[:8])
        if in_preview or segment.is_a(kinds.JFIF_THUMBNAIL):
            dropped["preview segment"] = SHOWS_GLARE
            in_preview = in_preview and b"\xff\xd9" not in segment.payload
        elif has_flashpix_preview and segment.is_a(kinds.FLASHPIX):
            dropped["FlashPix preview"] = SHOWS_GLARE
        elif segment.is_a(kinds.JUMBF) and segment.payload[2:4] in signed:
            dropped[CREDENTIALS] = UNTRUE
        else:
            kept.append(segment)
    return kept


def with_resources(segments: list[Segment], resources: bytes) -> list[Segment]:
    pieces = kinds.pieces(resources, LONGEST - len(kinds.PHOTOSHOP.payload))
    return kinds.replaced(segments, kinds.PHOTOSHOP, pieces)
