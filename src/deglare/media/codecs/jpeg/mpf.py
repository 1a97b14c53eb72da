"""The multi-picture index (CIPA DC-007), which lists the pictures that follow the first."""

import struct
from contextlib import suppress
from typing import NamedTuple

from deglare.media.metadata.exif import Directory

COUNT, ENTRIES, IDENTIFIERS = 0xB001, 0xB002, 0xB003
ENTRY_SIZES = {ENTRIES: 16, IDENTIFIERS: 33}
HAS_DEPENDENTS = 1 << 31


class Entry(NamedTuple):
    attributes: int
    length: int
    offset: int
    """From the start of the index; 0 for the first picture."""
    first_dependent: int
    second_dependent: int

    @property
    def is_preview(self) -> bool:
        return self.attributes >> 16 & 0xFF == 1


def entries(index: bytes) -> list[Entry]:
    with suppress(struct.error, KeyError):
        directory = Directory(index)
        rows = b"".join(_rows(directory, ENTRIES))
        return [Entry(*row) for row in struct.iter_unpack(directory.order + "IIIHH", rows)]
    return []


def listing(index: bytes, places: dict[int, tuple[int, int]]) -> bytes:
    """The index, at the same length, with only these entries: from their number to length and offset."""
    directory, old, edited = Directory(index), entries(index), bytearray(index)
    order, kept = directory.order, sorted(places)
    renumbered = {number + 1: place + 1 for place, number in enumerate(kept)}
    tables: dict[int, list[bytes]] = {ENTRIES: []}
    for number in kept:
        dependents = [renumbered.get(each, 0) for each in old[number][3:]]
        attributes = old[number].attributes & ~(0 if any(dependents) else HAS_DEPENDENTS)
        tables[ENTRIES].append(struct.pack(order + "IIIHH", attributes, *places[number], *dependents))
    if IDENTIFIERS in directory.entries:
        tables[IDENTIFIERS] = [
            row for number, row in enumerate(_rows(directory, IDENTIFIERS)) if number in places
        ]
    for tag, rows in tables.items():
        table, place = b"".join(rows), directory.entries[tag]
        start = directory.number(place + 8)
        edited[start : start + len(table)] = table
        struct.pack_into(order + "I", edited, place + 4, len(table))
    if COUNT in directory.entries:
        struct.pack_into(order + "I", edited, directory.entries[COUNT] + 8, len(kept))
    return bytes(edited)


def _rows(directory: Directory, tag: int) -> list[bytes]:
    place, size = directory.entries[tag], ENTRY_SIZES[tag]
    table = directory.block[directory.number(place + 8) :][: directory.number(place + 4)]
    return [table[start : start + size] for start in range(0, len(table) - size + 1, size)]
