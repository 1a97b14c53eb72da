"""The APP segments that are known, each as its marker and the name that it begins with."""

import re

from deglare.media.metadata.segments import APP0, APP1, APP2, APP11, APP13, APP14, COMMENT, Segment
from deglare.media.tags import EXIF_PREFIX

JFIF = Segment(APP0, b"JFIF\0")
JFIF_THUMBNAIL = Segment(APP0, b"JFXX\0")
EXIF = Segment(APP1, EXIF_PREFIX)
XMP = Segment(APP1, b"http://ns.adobe.com/xap/1.0/\0")
EXTENDED_XMP = Segment(APP1, b"http://ns.adobe.com/xmp/extension/\0")
ICC = Segment(APP2, b"ICC_PROFILE\0")
MPF = Segment(APP2, b"MPF\0")
FLASHPIX = Segment(APP2, b"FPXR\0")
ISO_GAIN_MAP = Segment(APP2, b"urn:iso:std:iso:ts:21496:-1\0")
JUMBF = Segment(APP11, b"JP")
PHOTOSHOP = Segment(APP13, b"Photoshop 3.0\0")
ADOBE = Segment(APP14, b"Adobe")
KNOWN = (JFIF, JFIF_THUMBNAIL, EXIF, XMP, EXTENDED_XMP, ICC, MPF, ISO_GAIN_MAP, PHOTOSHOP, ADOBE)


def is_known(segment: Segment) -> bool:
    return any(map(segment.is_a, KNOWN))


def name_of(segment: Segment) -> str:
    if segment.marker == COMMENT:
        return "comment"
    name = re.match(rb"[A-Za-z][\w -]{2,19}(?=\0)", segment.payload)
    return f"APP{segment.marker - APP0} {name[0].decode() if name else 'segment'}"


def replaced(segments: list[Segment], kind: Segment, contents: list[bytes]) -> list[Segment]:
    """With `contents` in place of all segments of this kind, or at the end if there are none."""
    place = next((place for place, each in enumerate(segments) if each.is_a(kind)), len(segments))
    new = [Segment(kind.marker, kind.payload + content) for content in contents]
    return segments[:place] + new + [each for each in segments[place:] if not each.is_a(kind)]


def with_first(segments: list[Segment], kind: Segment, content: bytes | None) -> list[Segment]:
    """With `content` in the first segment of this kind. Any others stay as and where they are."""
    place = next((place for place, each in enumerate(segments) if each.is_a(kind)), len(segments))
    new = [Segment(kind.marker, kind.payload + content)] if content else []
    return segments[:place] + new + segments[place + 1 :]


def contents(segments: list[Segment], kind: Segment) -> list[bytes]:
    return [each.payload[len(kind.payload) :] for each in segments if each.is_a(kind)]


def pieces(block: bytes, size: int) -> list[bytes]:
    return [block[start : start + size] for start in range(0, len(block), size)]
