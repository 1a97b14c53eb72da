"""PNG. Its tags are written as chunks, because neither encoder keeps gamma, text and EXIF as they were."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from deglare.media import pillow, vips
from deglare.media.metadata import iptc, photoshop
from deglare.media.metadata.dropped import CREDENTIALS, UNTRUE, Dropped
from deglare.media.metadata.exif import resolution
from deglare.media.picture import Picture, Tags
from deglare.media.tags import EXIF_PREFIX

INCHES_PER_METRE = 1000 / vips.MM_PER_INCH
HEADER_END = 33
INDEXED = 3
LONGEST_TEXT = 2**27
XMP_KEYWORD = b"XML:com.adobe.xmp"
RAW_EXIF = (b"Raw profile type exif", b"Raw profile type APP1")
"""The text chunks in which GIMP and ImageMagick store EXIF, as hexadecimal."""
RAW_IPTC = b"Raw profile type iptc"
TAG_KEYWORDS = (XMP_KEYWORD, *RAW_EXIF, RAW_IPTC)
TEXTS = (b"tEXt", b"zTXt", b"iTXt")
REWRITTEN = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"iCCP", b"eXIf")
STILL_TRUE = (
    b"gAMA",
    b"cHRM",
    b"sRGB",
    b"cICP",
    b"mDCV",
    b"cLLI",
    b"sBIT",
    b"bKGD",
    b"sCAL",
    b"pCAL",
    b"sPLT",
)
"""Of the chunks whose name says that they depend on the pixels, those that removing glare leaves true."""


def read(path: Path) -> Picture:
    with vips.opened(path, "pngload") as image:
        found = list(_chunks(path, (b"IHDR", b"acTL", b"eXIf", b"pHYs", b"PLTE", b"tRNS", b"sBIT", *TEXTS)))
        chunks = dict(found)
        picture = vips.to_picture(image, int.from_bytes(chunks.get(b"acTL", b"")[:4]))
    # libvips sees only the tags before the pixels, and many programs write theirs after them.
    texts = {
        data.partition(b"\0")[0]: _text(kind, data)
        for kind, data in found
        if kind in TEXTS and data.startswith(TAG_KEYWORDS)
    }
    raw_exif = next((texts[keyword] for keyword in RAW_EXIF if keyword in texts), b"")
    exif = (chunks.get(b"eXIf") or _profile(raw_exif)).removeprefix(EXIF_PREFIX)
    datasets = _profile(texts.get(RAW_IPTC, b""))
    across, down, in_metres = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
    dpi = (across / INCHES_PER_METRE, down / INCHES_PER_METRE) if in_metres else resolution(exif)
    iim = datasets if datasets.startswith(b"\x1c") else photoshop.iptc_of(datasets)
    tags = Tags(picture.tags.icc, exif or None, texts.get(XMP_KEYWORD), dpi, iim)
    if b"sBIT" in chunks:  # It says that fewer bits were stretched to the whole range.
        picture = replace(picture, white_level=np.iinfo(picture.pixels.dtype).max)
    if chunks[b"IHDR"][9] != INDEXED:
        return replace(picture, tags=tags)
    colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    opacity = np.frombuffer(chunks.get(b"tRNS", b"").ljust(len(colours), b"\xff"), np.uint8, len(colours))
    return replace(picture, tags=tags, palette=np.column_stack([colours, opacity])[:, : picture.channels])


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    assert picture.source
    names = [
        f"PNG text {data.partition(bytes(1))[0].decode('latin-1')}" if kind in TEXTS else _name(kind)
        for kind, data in _ancillary(picture.source)
        # A picture with no profile is taken for sRGB anyway.
        if kind not in (b"pHYs", b"sRGB") and not data.startswith(TAG_KEYWORDS)
    ]
    return picture, names


def _name(kind: bytes) -> str:
    return CREDENTIALS if kind == b"caBX" else f"PNG chunk {kind.decode('latin-1')}"


def _profile(text: bytes) -> bytes:
    return bytes.fromhex(text.split(b"\n", 3)[-1].decode())


def _text(kind: bytes, data: bytes) -> bytes:
    body = data.partition(b"\0")[2]
    if kind == b"tEXt":
        return body
    compressed, body = (True, body[1:]) if kind == b"zTXt" else (body[0], body[2:].split(b"\0", 2)[2])
    return zlib.decompressobj().decompress(body, LONGEST_TEXT) if compressed else body


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    original = dict(_chunks(picture.source, (b"IHDR", b"tRNS"))) if picture.source else {}
    extra = list(_tag_chunks(picture.tags, picture.source, dropped))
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
    pixels = HEADER_END
    own = []
    while (kind := encoded[pixels + 4 : pixels + 8]) != b"IDAT":
        end = pixels + 12 + int.from_bytes(encoded[pixels : pixels + 4])
        own += [(kind, encoded[pixels + 8 : end - 4])] * (kind != b"pHYs")
        pixels = end
    with path.open("wb") as file:
        file.write(encoded[:HEADER_END])
        # The background colour must follow the palette.
        for kind, data in sorted(extra + own, key=lambda chunk: chunk[0] == b"bKGD"):
            file.write(
                struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
            )
        file.write(memoryview(encoded)[pixels:])


def _tag_chunks(tags: Tags, source: Path | None, dropped: Dropped) -> Iterator[tuple[bytes, bytes]]:
    if tags.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(tags.icc)
    if tags.exif:
        yield b"eXIf", tags.exif
    # Few programs read IPTC in a PNG, so it also goes into XMP.
    if packet := tags.xmp if source else iptc.in_xmp(tags.iptc, tags.xmp, {}):
        yield b"iTXt", XMP_KEYWORD + bytes(5) + packet
    if source:
        for kind, data in _ancillary(source):
            # A small last letter marks a chunk as safe to copy.
            if kind not in STILL_TRUE and kind[3:].isupper():
                dropped[_name(kind)] = UNTRUE
            elif not data.startswith((XMP_KEYWORD, *RAW_EXIF)):
                yield kind, data
        return
    if tags.iptc:
        resource = photoshop.holding(tags.iptc)
        text = f"\nIPTC profile\n{len(resource):8}\n{resource.hex(chr(10), -36)}\n"
        yield b"zTXt", RAW_IPTC + bytes(2) + zlib.compress(text.encode())
    if tags.dpi:
        yield b"pHYs", struct.pack(">IIB", *(round(dpi * INCHES_PER_METRE) for dpi in tags.dpi), 1)


def _ancillary(path: Path) -> Iterator[tuple[bytes, bytes]]:
    return _chunks(path, REWRITTEN, but=True)


def _chunks(path: Path, kinds: tuple[bytes, ...], *, but: bool = False) -> Iterator[tuple[bytes, bytes]]:
    """Those of these kinds, or all `but` those."""
    with path.open("rb") as file:
        file.seek(8)
        while len(head := file.read(8)) == 8 and (kind := head[4:]) != b"IEND":
            length = int.from_bytes(head[:4])
            if wanted := (kind in kinds) != but:
                yield kind, file.read(length)
            file.seek(4 if wanted else length + 4, os.SEEK_CUR)
