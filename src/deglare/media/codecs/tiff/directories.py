"""Reading and writing a TIFF's directories, with every value as its bytes.

tifffile cannot write EXIF directories. Libraries that can also move the maker note, which breaks it.
"""

import io
import struct
from dataclasses import dataclass, field
from typing import BinaryIO

BYTE, SHORT, LONG, RATIONAL, UNDEFINED, IFD, LONG8, IFD8 = 1, 3, 4, 5, 7, 13, 16, 18
CODES = dict(zip((*range(1, 14), 16, 17, 18), "B B H I II b B h i ii f d I Q q Q".split(), strict=True))  # noqa: SIM905
"""From a type to its code in `struct`."""
SUB_DIRECTORIES, EXIF, GPS, INTEROPERABILITY, MAKER_NOTE = 330, 34665, 34853, 40965, 37500
POINTERS = (SUB_DIRECTORIES, 400, EXIF, GPS, INTEROPERABILITY)
PIXELS = {273: 279, 324: 325}
"""From the tag for the offsets of strips or tiles to that for their lengths."""


@dataclass(frozen=True)
class Entry:
    kind: int
    data: bytes = b""
    """In its directory's byte order."""
    chains: "list[list[Directory]]" = field(default_factory=list)
    """The directories that it points at."""
    offset: int = field(default=0, compare=False)
    """Where `data` lay, unless that was in the directory itself."""


@dataclass(frozen=True)
class Directory:
    entries: dict[int, Entry]
    order: str
    file: BinaryIO
    """Where its strips or tiles are."""

    def raw(self, tag: int) -> bytes | None:
        return self.entries[tag].data if tag in self.entries else None

    def numbers(self, tag: int) -> list[int]:
        entry = self.entries.get(tag, Entry(BYTE))
        return [value for (value,) in struct.iter_unpack(self.order + CODES[entry.kind][0], entry.data)]

    def number(self, tag: int) -> int:
        return next(iter(self.numbers(tag)), 0)

    def entry(self, kind: int, *numbers: int) -> Entry:
        return Entry(kind, struct.pack(f"{self.order}{len(numbers)}{CODES[kind][0]}", *numbers))


def read(file: BinaryIO) -> list[Directory]:
    """The main chain. What lies outside the file is left out."""
    size = budget = file.seek(0, io.SEEK_END)
    seen = {0}

    def take(start: int, length: int) -> bytes | None:
        nonlocal budget
        if start + length > size:
            return None
        if (budget := budget - length // 4) < 0:
            raise ValueError("its tags overlap")
        file.seek(start)
        return file.read(length)

    head = (take(0, min(16, size)) or b"").ljust(16, b"\0")
    order, is_big = "<" if head.startswith(b"II") else ">", b"+" in head[2:4]
    count, row, pointer = _structs(order, is_big)

    def chain(start: int, linked: bool = True) -> list[Directory]:
        found = []
        while start not in seen and (counted := take(start, count.size)):
            seen.add(start)
            length = count.unpack(counted)[0] * row.size
            directory = Directory({}, order, file)
            for tag, kind, values, inline in row.iter_unpack(take(start + count.size, length) or b""):
                if kind in CODES:
                    add(directory, tag, kind, values * struct.calcsize(order + CODES[kind]), inline)
            found.append(directory)
            link = take(start + count.size + length, pointer.size)
            start = pointer.unpack(link)[0] if link and linked else 0
        return found

    def add(directory: Directory, tag: int, kind: int, length: int, inline: bytes) -> None:
        offset = pointer.unpack(inline)[0] if length > len(inline) else 0
        data = take(offset, length) if length > len(inline) else inline[:length]
        if data is None:
            return
        directory.entries[tag] = Entry(kind, data, offset=offset)
        if tag in POINTERS or kind in (IFD, IFD8):
            chains = [
                each for start in directory.numbers(tag) if (each := chain(start, tag == SUB_DIRECTORIES))
            ]
            del directory.entries[tag]
            if chains:
                directory.entries[tag] = Entry(kind, chains=chains)

    return chain(pointer.unpack_from(head, pointer.size)[0])


def maker_note(directory: Directory) -> tuple[int, bytes]:
    """Its offset and its bytes, which `write` can keep there."""
    chains = directory.entries.get(EXIF, Entry(LONG)).chains
    note = chains[0][0].entries.get(MAKER_NOTE) if chains else None
    return (note.offset, note.data) if note and note.offset >= 16 else (0, b"")


def write(file: BinaryIO, pages: list[Directory], fixed: tuple[int, bytes], *, is_big: bool = False) -> None:
    """All directories, then the pixels from the last page to the first, as cloud readers like them.

    `fixed` is an offset and the bytes that go there. Values that were read from among them are not moved.
    """
    order, (fixed_start, fixed_bytes) = pages[0].order, fixed
    count, row, pointer = _structs(order, is_big)
    offset_kind, end = LONG8 if is_big else LONG, 2 * pointer.size
    pixels: list[tuple[Directory, int, int]] = []

    def put(start: int, data: bytes) -> None:
        file.seek(start)
        file.write(data)

    def room(length: int) -> int:
        nonlocal end
        if fixed_start - length <= end < fixed_start + len(fixed_bytes):
            end = fixed_start + len(fixed_bytes)
        start = end + end % 2
        end = start + length
        return start

    def put_chain(chain: list[Directory], link: int) -> None:
        for directory in chain:
            start = room(count.size + len(directory.entries) * row.size + pointer.size)
            put(link, pointer.pack(start))
            put(start, count.pack(len(directory.entries)))
            link = start + count.size
            for tag in sorted(directory.entries):
                put_entry(directory, tag, link)
                link += row.size
            put(link, bytes(pointer.size))

    def put_entry(directory: Directory, tag: int, place: int) -> None:
        entry = directory.entries[tag]
        if entry.chains or tag in PIXELS:  # Room for offsets that are not known yet.
            kind = offset_kind if tag in POINTERS or tag in PIXELS else IFD8 if is_big else IFD
            entry = Entry(
                kind, bytes(pointer.size * len(entry.chains or directory.numbers(tag))), entry.chains
            )
        elif entry.kind == LONG8 and not is_big:
            entry = directory.entry(LONG, *directory.numbers(tag))
        data, start = entry.data, place + row.size - pointer.size
        if len(data) > pointer.size:
            stays = entry.offset >= fixed_start > 0 and fixed_bytes.startswith(
                data, entry.offset - fixed_start
            )
            start = entry.offset if stays else room(len(data))
            put(start, data)
        values = len(data) // struct.calcsize(order + CODES[entry.kind])
        put(
            place,
            row.pack(tag, entry.kind, values, pointer.pack(start) if len(data) > pointer.size else data),
        )
        for number, chain in enumerate(entry.chains):
            put_chain(chain, start + number * pointer.size)
        if tag in PIXELS:
            pixels.append((directory, tag, start))

    put(fixed_start, fixed_bytes)
    version = struct.pack(order + "HHH", 43, 8, 0) if is_big else struct.pack(order + "H", 42)
    put(0, (b"II" if order == "<" else b"MM") + version)
    put_chain(pages, pointer.size)
    for directory, tag, place in reversed(pixels):
        lengths, offsets = directory.numbers(PIXELS[tag]), []
        file.seek(room(sum(lengths)))
        for start, length in zip(directory.numbers(tag), lengths, strict=True):
            offsets.append(file.tell() if length else 0)
            if start + length > directory.file.seek(0, io.SEEK_END):
                raise ValueError("a page of its source is cut short")
            directory.file.seek(start)
            file.writelines(directory.file.read(min(2**20, left)) for left in range(length, 0, -(2**20)))
        put(place, directory.entry(offset_kind, *offsets).data)


def _structs(order: str, is_big: bool) -> tuple[struct.Struct, ...]:
    """For the count of a directory's entries, for one entry, and for an offset."""
    return tuple(
        struct.Struct(order + code) for code in (("Q", "HHQ8s", "Q") if is_big else ("H", "HHI4s", "I"))
    )
