"""Which container a file is, and whether all of it is there. FFmpeg reads a cut file as a short one."""

import os
from collections.abc import Callable
from typing import BinaryIO

from deglare.errors import ImageError

MUXERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}


def _box(head: bytes) -> int | None:
    length = int.from_bytes(head[:4])
    # Phones append data of their own after the last box.
    if head[4:8] not in (
        b"ftyp",
        b"moov",
        b"mdat",
        b"moof",
        b"free",
        b"skip",
        b"wide",
        b"uuid",
        b"meta",
        b"sidx",
    ):
        return None
    return int.from_bytes(head[8:16]) if length == 1 else length


def _element(head: bytes) -> int | None:
    if head[:4] not in (b"\x1aE\xdf\xa3", b"\x18S\x80g") or len(head) < 5:
        return None
    width = 9 - head[4].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[4 : 4 + width]) & unknown
    return None if length == unknown else 4 + width + length


def _chunk(head: bytes) -> int | None:
    length = int.from_bytes(head[4:8], "little")
    return 8 + length if head[:4] == b"RIFF" and length != 2**32 - 1 else None


PART_LENGTHS: dict[str, Callable[[bytes], int | None]] = {"mov": _box, "matroska": _element, "avi": _chunk}


def whole_container(file: BinaryIO) -> str:
    """FFmpeg's name for the container. Left to guess, it would also follow playlists to other files."""
    size, head = os.fstat(file.fileno()).st_size, file.read(16)
    name = "avi" if head[:4] + head[8:12] == b"RIFFAVI " else "matroska" if _element(head) else "mov"
    if name == "mov" and _box(head) is None:
        raise ImageError("not an MP4, MOV, MKV or AVI video" if size else "the file is empty")
    position = 0
    while length := PART_LENGTHS[name](head):
        position += length
        if position > size:
            raise ImageError(f"is cut short: it has {size} bytes of at least {position}")
        file.seek(position)
        head = file.read(16)
    file.seek(0)
    return name
