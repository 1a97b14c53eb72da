"""What follows a JPEG's own picture: gain maps, depth maps, previews, motion clips and makers' data."""

import re
from dataclasses import dataclass, field
from typing import Literal

from deglare.media.codecs.jpeg import kinds, mpf, packets
from deglare.media.metadata import xmp
from deglare.media.metadata.segments import START, Segment, embedded, first, frame_of, header, walk

Kind = Literal["HDR gain map", "depth map or matte", "appended preview", "motion clip", "appended data"]
DIRECTORY = rb"\w*Container\w*:Directory"
"""Google's list of appended items, in XMP."""
ITEM = xmp.element(rb"rdf:li")
ANNOUNCED_BY: dict[Kind, bytes] = {
    "HDR gain map": rb"hdrgm:\w+",
    "motion clip": rb"G?Camera:(?:MotionPhoto|MicroVideo)\w*",
}
_GAIN_MAP = re.compile(rb"hdrgm|gain_?map|iso:ts:21496", re.IGNORECASE)
_DEPTH = re.compile(rb"depth|disparity|confidence|matte", re.IGNORECASE)
_CLIP = re.compile(rb"\0\0\0.ftyp", re.DOTALL)


@dataclass
class Part:
    start: int
    data: bytes
    kind: Kind
    entry: int | None = None
    """Its number in the multi-picture index."""
    items: list[bytes] = field(default_factory=list)
    """The text of each XMP item that lists it."""
    is_frame: bool = False
    """It is another picture like the first, as in a stereo pair."""


def find(data: bytes, segments: list[Segment], end: int) -> list[Part]:
    """The parts after `end`, in the file's order."""
    frame = frame_of(segments)
    pictures = {place.start: _picture(data, place, frame) for place in embedded(data, end)}

    def listed(start: int, length: int) -> Part | None:
        # Programs that edit tags often move the pictures and leave their offsets.
        return pictures.get(start) or next(
            (part for part in pictures.values() if len(part.data) == length), None
        )

    for number, entry in enumerate(mpf.entries(first(segments, kinds.MPF) or b"")[1:], 1):
        if part := listed(index_start(data) + entry.offset, entry.length):
            part.entry, part.is_frame = number, part.is_frame and not entry.is_preview
    others = []
    for packet in packets.read(segments):
        start = end
        for number, item in enumerate(_items(packet)):
            length = _number(item, b"Length") if number else 0
            if length and b"image/jpeg" in item:
                if part := listed(start, length):
                    part.items.append(item)
                    part.kind = _kind_by_name(item) or part.kind
            elif length and start + length <= len(data) and b"video/" not in item:
                kind = _kind_by_name(item) or ("appended preview" if b"image/" in item else "appended data")
                others.append(Part(start, data[start : start + length], kind, items=[item]))
            start += length + _number(item, b"Padding")
    parts = [part for part in pictures.values() if part.entry or part.items] + others
    return _with_unlisted(sorted(parts, key=lambda part: part.start), data, end)


def index_start(data: bytes) -> int:
    """Where the multi-picture index starts, from which it counts its offsets."""
    name = kinds.MPF.payload
    return next(
        start + 4 + len(name)
        for marker, start, _ in walk(data)
        if marker == kinds.MPF.marker and data.startswith(name, start + 4)
    )


def relisted(packet: bytes, kept: list[Part]) -> bytes:
    """An XMP packet that announces these parts, at their present lengths and with no gaps, and no others."""
    lengths = {item: len(part.data) for part in kept for item in part.items}
    items = _items(packet)
    if len(items) > 1 and not lengths.keys() & items:
        packet = xmp.without(packet, DIRECTORY)
    else:
        for number, item in enumerate(items):
            edited = _with_number(item, b"Padding", 0)
            if number:
                edited = _with_number(edited, b"Length", lengths[item]) if item in lengths else b""
            packet = packet.replace(item, edited, 1)
    for item in items[1:]:
        if item not in lengths and (address := xmp.value(item, rb"\w+:DataURI")):
            for camera_image in xmp.element(rb"Camera:Image").finditer(packet):
                if address[1] in camera_image[0]:
                    packet = packet.replace(camera_image[0], b"")
    for kind, name in ANNOUNCED_BY.items():
        if all(part.kind != kind for part in kept):
            packet = xmp.without(packet, name)
    return packet


def _picture(data: bytes, place: slice, main: tuple[int, ...]) -> Part:
    segments, _ = header(data[place])
    frame = frame_of(segments)
    kind = _kind_by_name(b"".join(each.payload for each in segments if _describes_a_part(each)))
    if not kind and frame.channels == 1 < main[-1]:
        kind = "depth map or matte"
    return Part(place.start, data[place], kind or "appended preview", is_frame=not kind and frame == main)


def _describes_a_part(segment: Segment) -> bool:
    # A packet with a directory is that of a whole photo, and the names in it are those of its own parts.
    return segment.is_a(kinds.ISO_GAIN_MAP) or (segment.is_a(kinds.XMP) and not _items(segment.payload))


def _kind_by_name(text: bytes) -> Kind | None:
    return "HDR gain map" if _GAIN_MAP.search(text) else "depth map or matte" if _DEPTH.search(text) else None


def _with_unlisted(listed: list[Part], data: bytes, position: int) -> list[Part]:
    """Also what lies between and after them, unless it is padding."""
    parts = []
    for part in (*listed, None):
        gap = data[position : part.start if part else None]
        if gap.strip(b"\0\xff"):
            has_picture = START in gap and any(embedded(gap))
            kind: Kind = (
                "motion clip" if _CLIP.search(gap) else "appended preview" if has_picture else "appended data"
            )
            parts.append(Part(position, gap, kind))
        if part:
            parts.append(part)
            position = max(position, part.start + len(part.data))
    return parts


def _items(packet: bytes) -> list[bytes]:
    """The first is the file's own picture."""
    directory = xmp.element(DIRECTORY).search(packet)
    return [item[0] for item in ITEM.finditer(directory[0])] if directory else []


def _number(item: bytes, name: bytes) -> int:
    found = xmp.value(item, rb"\w+:" + name)
    return int(found[1]) if found and found[1].strip().isdigit() else 0


def _with_number(item: bytes, name: bytes, number: int) -> bytes:
    found = xmp.value(item, rb"\w+:" + name)
    return item[: found.start(1)] + b"%d" % number + item[found.end(1) :] if found else item
