"""The marker segments of a JPEG stream, which may be a file or lie inside another block."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

SOI, EOI, SOS, DQT, COMMENT = 0xD8, 0xD9, 0xDA, 0xDB, 0xFE
APP0, APP1, APP2, APP11, APP13, APP14 = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE
FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
START = b"\xff\xd8\xff"
LONGEST = 65533
# Stuffed bytes and restart markers belong to the coded pixels.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")


class Segment(NamedTuple):
    marker: int
    payload: bytes

    @property
    def is_metadata(self) -> bool:
        return APP0 <= self.marker <= APP0 + 15 or self.marker == COMMENT

    def is_a(self, kind: "Segment") -> bool:
        """Whether it has the marker of `kind`, and begins with its payload."""
        return self.marker == kind.marker and self.payload.startswith(kind.payload)


class Frame(NamedTuple):
    bits: int
    height: int
    width: int
    channels: int


def walk(data: bytes, start: int = 0) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment of the stream at `start`, up to its end marker."""
    position = start + 2
    while found := _MARKER.search(data, position):
        marker, position = found[0][1], found.end()
        if marker == SOI:
            return
        if marker != EOI:
            position += max(2, int.from_bytes(data[position : position + 2]))
        yield marker, found.start(), position
        if marker == EOI:
            return


def header(data: bytes) -> tuple[list[Segment], int]:
    """The segments before the coded pixels, and where those start."""
    segments: list[Segment] = []
    for marker, start, end in walk(data):
        if marker == SOS:
            return segments, start
        segments.append(Segment(marker, data[start + 4 : end]))
    raise ValueError("no pixels follow the header")


def frame_of(segments: Iterable[Segment]) -> Frame:
    payload = next((each.payload for each in segments if each.marker in FRAMES), b"")
    return Frame(*struct.unpack(">BHHB", payload[:6].ljust(6, b"\0")))


def first(segments: Iterable[Segment], kind: Segment) -> bytes | None:
    """The first such segment's payload, after its name."""
    return next((each.payload[len(kind.payload) :] for each in segments if each.is_a(kind)), None)


def joined(segments: Iterable[Segment]) -> bytes:
    """The start of a stream that has these segments."""
    parts = [START[:2]]
    for marker, payload in segments:
        if len(payload) > LONGEST:
            raise ValueError(f"{len(payload)} bytes of metadata do not fit a JPEG segment")
        parts += [struct.pack(">BBH", 0xFF, marker, len(payload) + 2), payload]
    return b"".join(parts)


def embedded(data: bytes, position: int = 0) -> Iterator[slice]:
    """Each JPEG inside `data`. Its first bytes alone prove nothing: maker notes have them by chance."""
    while (start := data.find(START, position)) >= 0:
        end = _end_of(data, start)
        if end:
            yield slice(start, end)
        position = end or start + 2


def _end_of(data: bytes, start: int) -> int | None:
    expected, has_frame, in_pixels = start + 2, False, False
    for marker, begin, end in walk(data, start):
        if in_pixels:
            if marker == EOI:
                return end
        elif data[expected:begin].strip(b"\xff") or (marker == SOS and not has_frame):
            return None
        expected, has_frame, in_pixels = end, has_frame or marker in FRAMES, in_pixels or marker == SOS
    if not in_pixels:
        return None
    # It is cut short, by the next picture or by the end of the block.
    following = data.find(START, expected)
    return len(data) if following < 0 else following
