"""JPEG. A JPEG made from a JPEG gets its segments byte for byte, but for those that the edit makes stale."""

import struct
from dataclasses import replace
from pathlib import Path

import pyvips

from deglare.errors import UnsupportedError
from deglare.media import vips
from deglare.media.codecs.jpeg import appended, coding, kinds, mpf, packets, previews
from deglare.media.codecs.jpeg.appended import Part
from deglare.media.metadata import exif, photoshop, xmp
from deglare.media.metadata.dropped import CREDENTIALS, SHOWS_GLARE, Dropped
from deglare.media.metadata.segments import Segment, embedded, first, frame_of, header, joined, walk
from deglare.media.picture import Picture, Tags, check_header

STALE = ("appended preview", "motion clip")
ICC_PIECE = 65519


def read(path: Path) -> Picture:
    data = path.read_bytes()
    segments, start = header(data)
    frame = frame_of(segments)
    if frame.bits in (12, 16):
        raise UnsupportedError(f"{frame.bits}-bit JPEG is not supported; convert it to a 16-bit TIFF or PNG")
    if len(mpf.entries(first(segments, kinds.MPF) or b"")) > 1:
        # The coded pixels hold no start of a picture, so there is no need to find their end.
        parts = appended.find(data, segments, start)
        check_header(frame.width, frame.height, 1 + sum(part.is_frame for part in parts if part.entry))
    del data
    with vips.opened(path, "jpegload") as image:
        picture = vips.to_picture(image)
    block = first(segments, kinds.EXIF) or picture.tags.exif
    unit, across, down = struct.unpack(">2xBHH", (first(segments, kinds.JFIF) or b"")[:7].ljust(7, b"\0"))
    scale = {1: 1, 2: 2.54}.get(unit if across and down else 0)
    dpi = (across * scale, down * scale) if scale else exif.resolution(block)
    iptc = photoshop.iptc_of(b"".join(kinds.contents(segments, kinds.PHOTOSHOP)))
    return replace(picture, tags=Tags(picture.tags.icc, block, first(segments, kinds.XMP), dpi, iptc))


def portable(picture: Picture) -> tuple[Picture, list[str]]:
    assert picture.source
    segments, parts = _opened(picture.source.read_bytes())
    names: list[str] = [part.kind for part in parts]
    names += [kinds.name_of(each) for each in segments if not kinds.is_known(each)]
    if photoshop.has_more_than_iptc(b"".join(kinds.contents(segments, kinds.PHOTOSHOP))):
        names.append("Photoshop resources")
    both = packets.Packets(picture.tags.xmp or b"", packets.read(segments).extended)
    both = packets.Packets(*(appended.relisted(packet, []) for packet in both))
    packet = packets.as_one(both)
    if packet is None:
        names.append("extended XMP")
        packet = xmp.without(both.standard, packets.LINK)
    tags = replace(picture.tags, exif=_without_pointers(picture.tags.exif, parts), xmp=packet or None)
    return replace(picture, tags=tags), names


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    with path.open("wb") as file:
        file.writelines(_edited(picture, picture.source, dropped) if picture.source else _new(picture))


def _new(picture: Picture) -> list[bytes]:
    tags = picture.tags
    dpi = tags.dpi if tags.dpi and max(tags.dpi) < 2**16 else (0, 0)
    segments, body = coding.encode(picture, quality=95, subsampling=0, dpi=dpi)
    # JFIF holds only whole numbers, and a CMYK file has none.
    stated = first(segments, kinds.JFIF) is not None and dpi == tags.dpi and min(dpi) >= 1
    block = tags.exif if stated else exif.with_resolution(tags.exif, tags.dpi)
    segments = kinds.with_first(segments, kinds.EXIF, block)
    segments = packets.written(segments, packets.Packets(tags.xmp or b"", b""))
    pieces = kinds.pieces(tags.icc or b"", ICC_PIECE)
    numbered = [bytes([number, len(pieces)]) + piece for number, piece in enumerate(pieces, 1)]
    segments = kinds.replaced(segments, kinds.ICC, numbered)
    if tags.iptc:
        segments = previews.with_resources(segments, photoshop.holding(tags.iptc))
    return [joined(segments), body]


def _edited(picture: Picture, source: Path, dropped: Dropped) -> list[bytes]:
    data = source.read_bytes()
    segments, parts = _opened(data)
    stale = [part for part in parts if part.kind in STALE]
    dropped |= {part.kind: SHOWS_GLARE for part in stale}
    kept = [_corrected(part, picture) for part in parts if part.kind not in STALE]
    # Listed parts must follow the picture with no gaps, and makers' data is found from the file's end.
    kept.sort(key=lambda part: (not part.items, not part.entry))

    segments = previews.without_stale(segments, dropped)
    if all(part.kind != "HDR gain map" for part in kept):
        segments = kinds.replaced(segments, kinds.ISO_GAIN_MAP, [])
    segments = kinds.with_first(segments, kinds.EXIF, _without_pointers(picture.tags.exif, stale))
    standard, extended = (
        picture.tags.xmp or b"",
        xmp.without_previews(packets.read(segments).extended, dropped),
    )
    if CREDENTIALS in dropped:
        standard = xmp.without(standard, rb"dcterms:provenance")
    both = packets.Packets(appended.relisted(standard, kept), appended.relisted(extended, kept))
    segments, body = coding.encode_like(picture, data, packets.written(segments, both))
    return [joined(_indexed(segments, len(body), kept)), body, *(part.data for part in kept)]


def _opened(data: bytes) -> tuple[list[Segment], list[Part]]:
    """A file's APP and comment segments, and what is appended to it."""
    places = list(walk(data))
    segments = [Segment(marker, data[start + 4 : end]) for marker, start, end in places]
    return [each for each in segments if each.is_metadata], appended.find(data, segments, places[-1][2])


def _without_pointers(block: bytes | None, gone: list[Part]) -> bytes | None:
    previews = (place for part in gone if part.kind == "appended preview" for place in embedded(part.data))
    return block and exif.without_pointers(block, [place.stop - place.start for place in previews])


def _corrected(part: Part, picture: Picture) -> Part:
    if part.kind != "HDR gain map" or picture.original is None:
        return part
    from deglare.media.codecs.jpeg.gain_map import corrected  # OpenCV is slow to import.

    gains = vips.to_picture(pyvips.Image.jpegload_buffer(part.data, access="sequential", fail_on="error"))
    pixels = corrected(gains.pixels, picture.original, picture.pixels)
    own = [each for each in header(part.data)[0] if each.is_metadata]
    segments, body = coding.encode_like(Picture(pixels), part.data, own)
    return replace(part, data=joined(segments) + body)


def _indexed(segments: list[Segment], body_length: int, parts: list[Part]) -> list[Segment]:
    """With a multi-picture index that lists these parts, or with none if it has nothing left to list."""
    index = first(segments, kinds.MPF) or b""
    count = len(mpf.entries(index))
    if not count:
        return segments
    if count > 1 and not any(part.entry for part in parts):
        return kinds.replaced(segments, kinds.MPF, [])
    head = joined(segments)
    end = len(head) + body_length
    places = {0: (end, 0)}
    for part in parts:
        if part.entry:
            places[part.entry] = len(part.data), end - appended.index_start(head)
        end += len(part.data)
    return kinds.with_first(segments, kinds.MPF, mpf.listing(index, places))
