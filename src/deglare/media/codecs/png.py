"""PNG. Its tags are written as chunks, because neither encoder keeps gamma, text and EXIF as they were."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from deglare.media import pillow, vips
from deglare.media.picture import Picture, Tags
from deglare.media.tags import EXIF_PREFIX

INCHES_PER_METRE = 1000 / vips.MM_PER_INCH
HEADER_END = 33
INDEXED = 3
LONGEST_TEXT = 2**27
XMP_KEYWORD = b"XML:com.adobe.xmp"
RAW_EXIF = (b"Raw profile type exif", b"Raw profile type APP1")
"""The text chunks in which GIMP and ImageMagick store EXIF, as hexadecimal."""
TAG_KEYWORDS = (XMP_KEYWORD, *RAW_EXIF)
TEXTS = (b"tEXt", b"zTXt", b"iTXt")
CARRIED = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"sBIT", b"pHYs", *TEXTS)


def read(path: Path) -> Picture:
    with vips.opened(path, "pngload") as image:
        found = list(_chunks(path, (b"IHDR", b"acTL", b"eXIf", b"pHYs", b"PLTE", b"tRNS", *TEXTS)))
        chunks = dict(found)
        picture = vips.to_picture(image, int.from_bytes(chunks.get(b"acTL", b"")[:4]))
    # libvips sees only the tags before the pixels, and many programs write theirs after them.
    texts = {
        data.partition(b"\0")[0]: _text(kind, data)
        for kind, data in found
        if kind in TEXTS and data.startswith(TAG_KEYWORDS)
    }
    hexadecimal = next((texts[keyword] for keyword in RAW_EXIF if keyword in texts), b"").split(b"\n", 3)[-1]
    exif = (chunks.get(b"eXIf") or bytes.fromhex(hexadecimal.decode())).removeprefix(EXIF_PREFIX)
    across, down, in_metres = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
    dpi = (across / INCHES_PER_METRE, down / INCHES_PER_METRE) if in_metres else None
    tags = Tags(picture.tags.icc, exif or None, texts.get(XMP_KEYWORD), dpi)
    if chunks[b"IHDR"][9] != INDEXED:
        return replace(picture, tags=tags)
    colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    opacity = np.frombuffer(chunks.get(b"tRNS", b"").ljust(len(colours), b"\xff"), np.uint8, len(colours))
    return replace(picture, tags=tags, palette=np.column_stack([colours, opacity])[:, : picture.channels])


def _text(kind: bytes, data: bytes) -> bytes:
    body = data.partition(b"\0")[2]
    if kind == b"tEXt":
        return body
    compressed, body = (True, body[1:]) if kind == b"zTXt" else (body[0], body[2:].split(b"\0", 2)[2])
    return zlib.decompressobj().decompress(body, LONGEST_TEXT) if compressed else body


def write(picture: Picture, path: Path) -> None:
    original = dict(_chunks(picture.source, (b"IHDR", b"tRNS"))) if picture.source else {}
    extra = list(_tag_chunks(picture.tags, picture.source))
    if picture.palette is not None:
        encoded = pillow.encode(
            pillow.to_indexed(picture.pixels, picture.palette), "PNG", bits=original[b"IHDR"][8]
        )
    else:
        image = vips.from_picture(picture)
        if b"tRNS" in original:  # One transparent colour, which was read as an alpha channel.
            image = image[:-1]
            extra.append((b"tRNS", original[b"tRNS"]))
        bits = original[b"IHDR"][8] if original else 8 * picture.pixels.itemsize
        encoded = image.pngsave_buffer(bitdepth=bits, compression=3, filter="up", keep="none")
    # libvips always states a resolution, its own if the picture has none.
    invented = encoded.find(b"\0\0\0\x09pHYs", HEADER_END, encoded.index(b"IDAT"))
    view = memoryview(encoded)
    body = [view[HEADER_END:]] if invented < 0 else [view[HEADER_END:invented], view[invented + 21 :]]
    with path.open("wb") as file:
        file.write(view[:HEADER_END])
        for kind, data in extra:
            file.write(
                struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
            )
        file.writelines(body)


def _tag_chunks(tags: Tags, source: Path | None) -> Iterator[tuple[bytes, bytes]]:
    if tags.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(tags.icc)
    if tags.exif:
        yield b"eXIf", tags.exif
    if tags.xmp:
        yield b"iTXt", XMP_KEYWORD + bytes(5) + tags.xmp
    if source:
        yield from (chunk for chunk in _chunks(source, CARRIED) if not chunk[1].startswith(TAG_KEYWORDS))
    elif tags.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(dpi * INCHES_PER_METRE) for dpi in tags.dpi), 1)


def _chunks(path: Path, wanted: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        file.seek(8)
        while len(head := file.read(8)) == 8 and (kind := head[4:]) != b"IEND":
            length = int.from_bytes(head[:4])
            if kind in wanted:
                yield kind, file.read(length)
            file.seek(4 if kind in wanted else length + 4, os.SEEK_CUR)
