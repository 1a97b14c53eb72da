"""What a HEIC or AVIF file holds beside its main picture."""

from pathlib import Path

MARKS = {
    "HDR gain map": (b"tmap", b"aux:hdrgainmap"),
    "depth map or matte": (b"auxiliary:depth", b"hevc:2015:auxid:2", b"matte"),
    "thumbnail": (b"thmb",),
}


def other_pictures(path: Path) -> list[str]:
    """Their names, from the box of item types that follows the file's brands."""
    with path.open("rb") as file:
        file.seek(int.from_bytes(file.read(4)))
        items = file.read(min(int.from_bytes(file.read(4)), 2**20))
    return [name for name, marks in MARKS.items() if any(mark in items for mark in marks)]
