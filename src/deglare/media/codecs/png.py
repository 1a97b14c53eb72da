"""PNG. Its tags are written as chunks, because neither encoder keeps gamma, text and EXIF as they were."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from PIL import PngImagePlugin

from deglare.media import pillow, vips
from deglare.media.picture import Picture, Tags

INCHES_PER_METRE = 1000 / vips.MM_PER_INCH
HEADER_END = 33
XMP_KEYWORD = b"XML:com.adobe.xmp\0"
RAW_EXIF = ("Raw profile type exif", "Raw profile type APP1")
"""The text chunks in which GIMP and ImageMagick store EXIF, as hexadecimal."""
CARRIED = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"sBIT", b"pHYs", b"tEXt", b"zTXt", b"iTXt")


def read(path: Path) -> Picture:
    with vips.opened(path, "pngload") as image, PngImagePlugin.PngImageFile(path) as header:
        picture = vips.to_picture(image, header.n_frames)
        chunks = dict(_chunks(path, (b"eXIf",)))
        raw = next((header.info[key] for key in RAW_EXIF if key in header.info), "")
        exif = chunks.get(b"eXIf") or bytes.fromhex("".join(raw.split("\n")[3:]))
        tags = replace(picture.tags, exif=exif.removeprefix(b"Exif\0\0") or None, dpi=header.info.get("dpi"))
        return replace(picture, tags=tags, palette=pillow.palette_of(header))


def write(picture: Picture, path: Path) -> None:
    original = dict(_chunks(picture.source, (b"IHDR", b"tRNS"))) if picture.source else {}
    extra = [*_tag_chunks(picture.tags, picture.source), *_carried_chunks(picture.source)]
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
        yield b"iTXt", XMP_KEYWORD + bytes(4) + tags.xmp
    if tags.dpi and not source:
        yield b"pHYs", struct.pack(">IIB", *(round(dpi * INCHES_PER_METRE) for dpi in tags.dpi), 1)


def _carried_chunks(source: Path | None) -> list[tuple[bytes, bytes]]:
    rewritten = (XMP_KEYWORD, *(key.encode() for key in RAW_EXIF))
    return (
        [chunk for chunk in _chunks(source, CARRIED) if not chunk[1].startswith(rewritten)] if source else []
    )


def _chunks(path: Path, wanted: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        file.seek(8)
        while len(head := file.read(8)) == 8 and (kind := head[4:]) != b"IEND":
            length = int.from_bytes(head[:4])
            if kind in wanted:
                yield kind, file.read(length)
            file.seek(4 if kind in wanted else length + 4, os.SEEK_CUR)
