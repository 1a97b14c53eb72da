"""The boxes of which MP4 and MOV files are made."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO, NamedTuple, Self

PARENTS = frozenset(b"moov trak tref mdia minf dinf stbl udta meta ilst NCDT".split())
DEEPEST = 8


class Span(NamedTuple):
    kind: bytes
    start: int
    content: int
    end: int


def spans(file: BinaryIO, start: int = 0) -> Iterator[Span]:
    """The boxes from `start` on, up to the first thing that is not one."""
    size = file.seek(0, os.SEEK_END)
    while start + 8 <= size:
        file.seek(start)
        head = file.read(16)
        length, content = int.from_bytes(head[:4]), start + 8
        if length == 1:
            length, content = int.from_bytes(head[8:]), start + 16
        elif length == 0 and head[4:8] in (b"mdat", b"moov"):
            length = size - start
        if not content <= start + length <= size:
            return
        yield Span(head[4:8], start, content, start + length)
        start += length


@dataclass
class Box:
    kind: bytes
    data: bytes = b""
    """What comes before the children: all of it, in a box that is not opened."""
    children: list[Self] = field(default_factory=list)
    tail: bytes = b""

    @classmethod
    def read(cls, file: BinaryIO, span: Span, depth: int = 0) -> Self:
        file.seek(span.content)
        box = cls(span.kind, file.read(span.end - span.content))
        if box.kind in PARENTS and depth < DEEPEST:
            # In MP4, but not in MOV, `meta` starts with a version.
            box.open(4 if box.kind == b"meta" and box.data[:4] == bytes(4) else 0, depth + 1)
        return box

    def open(self, start: int, depth: int = DEEPEST) -> Self:
        """Parse the data from `start` on as children."""
        file = BytesIO(self.data)
        found = list(spans(file, start))
        self.children = [self.read(file, span, depth) for span in found]
        self.data, self.tail = self.data[:start], self.data[found[-1].end if found else start :]
        return self

    def all(self, *kinds: bytes) -> list[Self]:
        return [child for child in self.children if child.kind in kinds]

    def at(self, *path: bytes) -> Self:
        """The first box down `path`, or an empty one."""
        box = self
        for kind in path:
            box = next(iter(box.all(kind)), type(self)(kind))
        return box

    def adopt(self, other: Self, kinds: tuple[bytes, ...]) -> None:
        """Take the children of `other` that are of these kinds, in the place of this box's own."""
        theirs = other.all(*kinds)
        replaced = {child.kind for child in theirs}
        self.children = [child for child in self.children if child.kind not in replaced] + theirs

    def __bytes__(self) -> bytes:
        content = b"".join([self.data, *map(bytes, self.children), self.tail])
        return (8 + len(content)).to_bytes(4) + self.kind + content
