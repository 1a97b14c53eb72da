"""One track of an MP4 or MOV file: what it is, and where its samples lie."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from deglare.media.video.boxes import Box

BLOCK_BYTES = 2**20


def number_after_dates(header: Box) -> int:
    """A `tkhd` has the track's number there, and an `mvhd` the movie's ticks in a second."""
    start = 20 if header.data[:1] == b"\1" else 12
    return int.from_bytes(header.data[start : start + 4])


@dataclass
class Track:
    box: Box

    @property
    def number(self) -> int:
        return number_after_dates(self.box.at(b"tkhd"))

    @property
    def handler(self) -> bytes:
        return self.box.at(b"mdia", b"hdlr").data[8:12]

    @property
    def tables(self) -> Box:
        return self.box.at(b"mdia", b"minf", b"stbl")

    @cached_property
    def description(self) -> Box:
        """Its kind is the samples' format. That of a picture or sound track is opened."""
        entry = next(iter(self.tables.at(b"stsd").open(8).children), Box(b"    "))
        if self.handler == b"vide":
            return entry.open(78)
        if self.handler == b"soun":
            return entry.open({1: 44, 2: 64}.get(int.from_bytes(entry.data[8:10]), 28))
        return entry

    def references(self, kind: bytes) -> list[int]:
        data = self.box.at(b"tref", kind).data
        return [int.from_bytes(data[start : start + 4]) for start in range(0, len(data), 4)]

    def play_like(self, other: "Track") -> None:
        """Take its switches, layer, group of alternatives and volume."""
        ours, theirs = self.box.at(b"tkhd"), other.box.at(b"tkhd").data
        if len(theirs) in (84, 96):
            # From the end, since the dates before them come in two sizes.
            ours.data = ours.data[:1] + theirs[1:4] + ours.data[4:-52] + theirs[-52:-44] + ours.data[-44:]

    def refer_only_to(self, numbers: set[int]) -> None:
        links = self.box.at(b"tref")
        for link in links.children:
            link.data = b"".join(each.to_bytes(4) for each in self.references(link.kind) if each in numbers)
        links.children = [link for link in links.children if link.data]
        self.box.children = [child for child in self.box.children if child is not links or links.children]

    def chunks(self, file_size: int) -> list[tuple[int, int]]:
        """Where each run of samples starts, and its length. Raises ValueError unless all are in the file."""
        tables = self.tables
        if self.box.at(b"mdia", b"minf", b"dinf", b"dref").data[19:20] == b"\0":
            raise ValueError("the samples are in another file")
        starts = _table(tables.at(b"co64"), 8) if tables.all(b"co64") else _table(tables.at(b"stco"), 4)
        runs = _table(tables.at(b"stsc"), 4, columns=3)
        counts = np.repeat(runs[1::3], np.diff(runs[::3].clip(1, len(starts) + 1), append=len(starts) + 1))
        sizes = tables.at(b"stsz").data
        if fixed := int.from_bytes(sizes[4:8]):
            lengths = [fixed * count for count in counts.tolist()]
        else:
            ends = np.cumsum(np.append(0, _table(Box(b"stsz", sizes[4:]), 4)))
            if counts.sum() >= len(ends):
                raise ValueError("the chunks hold more samples than there are")
            lengths = np.diff(ends[np.cumsum(counts)], prepend=0).tolist()
        chunks = list(zip(starts.tolist(), lengths, strict=True))
        if sum(lengths) > file_size or not all(0 <= start <= file_size - length for start, length in chunks):
            raise ValueError("the samples are not in the file")
        return chunks

    def move(self, chunks: list[tuple[int, int]], source: Path, target: BinaryIO) -> None:
        """Copy the samples into a new `mdat` at `target`'s position, and point this track at them."""
        target.write(b"\0\0\0\1mdat" + (16 + sum(length for _, length in chunks)).to_bytes(8))
        starts = []
        with source.open("rb") as file:
            for start, length in chunks:
                starts.append(target.tell().to_bytes(8))
                file.seek(start)
                for done in range(0, length, BLOCK_BYTES):
                    target.write(file.read(min(BLOCK_BYTES, length - done)))
        for table in self.tables.all(b"stco", b"co64"):
            table.kind, table.data = b"co64", len(starts).to_bytes(8) + b"".join(starts)


def _table(box: Box, width: int, columns: int = 1) -> NDArray[np.int64]:
    return np.frombuffer(box.data, f">u{width}", columns * int.from_bytes(box.data[4:8]), 8).astype(np.int64)
