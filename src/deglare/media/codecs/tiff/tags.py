"""What a TIFF's tags are for: which describe the coding, which other formats share, and which go stale."""

import io
import re
from dataclasses import replace

from tifffile import TIFF

from deglare.media.codecs.tiff import directories
from deglare.media.codecs.tiff.directories import (
    BYTE,
    RATIONAL,
    SHORT,
    SUB_DIRECTORIES,
    UNDEFINED,
    Directory,
    Entry,
)
from deglare.media.metadata import exif, photoshop
from deglare.media.metadata.dropped import CREDENTIALS, SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.picture import Pixels, Tags

SUBFILE_TYPE, WIDTH, HEIGHT, BITS, PHOTOMETRIC, SAMPLE_COUNT, SAMPLE_FORMAT = (
    254,
    256,
    257,
    258,
    262,
    277,
    339,
)
ROWS_PER_STRIP, TILE_WIDTH, TILE_HEIGHT = 278, 322, 323
XMP, IPTC, RESOURCES, ICC, LAYERS, GDAL_METADATA, C2PA = 700, 33723, 34377, 34675, 37724, 42112, 52545
LOWEST_SAMPLE = (280, 340)
RGB, YCBCR = 2, 6

CODING = {WIDTH, HEIGHT, 259, 266, 273, 278, 279, 284, 288, 289, 292, 293, 317, 347, 50674}
CODING |= {*range(322, 326), *range(512, 522)}
"""Size, compression with its options, and the place of strips or tiles."""
CHROMA = {*range(529, 533)}
SAMPLES = {SUBFILE_TYPE, 255, BITS, PHOTOMETRIC, SAMPLE_COUNT, 297, 320, 332, 338, SAMPLE_FORMAT}
"""What the samples mean: also the page's number, the palette, the inks and the extra samples."""
RESOLUTION = {exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT}
DESCRIPTIVE = {*range(269, 273), 274, 285, 305, 306, 315, 316, 318, 319, 33432, 18246, 18249, 50341}
DESCRIPTIVE |= {*range(40091, 40096), directories.EXIF, directories.GPS}
"""What EXIF shares with TIFF: titles, camera, orientation, dates, authors, primaries and Windows' texts."""
HANDLED = CODING | CHROMA | SAMPLES | RESOLUTION | {XMP, IPTC, ICC, SUB_DIRECTORIES}
NAMES = {
    **dict.fromkeys((33550, 33922, 34264, 34735, 34736, 34737), "GeoTIFF position"),
    RESOURCES: "Photoshop resources",
    LAYERS: "Photoshop layers",
    C2PA: CREDENTIALS,
}
LONGEST_EXIF = 60_000
"""A JPEG holds little more."""
_STATISTICS = re.compile(rb'\s*<Item name="STATISTICS_(?!VALID)[^<]*</Item>')


def tags_of(page: Directory) -> Tags:
    iptc = page.raw(IPTC) or photoshop.iptc_of(page.raw(RESOURCES) or b"")
    packet, dpi = (page.raw(XMP) or b"").rstrip(b"\0"), exif.resolution(_as_exif(page, RESOLUTION))
    return Tags(page.raw(ICC), _as_exif(page, DESCRIPTIVE), packet or None, dpi, iptc)


def _as_exif(page: Directory, tags: set[int]) -> bytes | None:
    part, block = (
        replace(page, entries={tag: page.entries[tag] for tag in tags & page.entries.keys()}),
        io.BytesIO(),
    )
    offset, note = directories.maker_note(part)
    if part.entries:
        directories.write(block, [part], (offset, note) if offset + len(note) < LONGEST_EXIF else (0, b""))
    return block.getvalue() or None


def entries_for(tags: Tags, page: Directory) -> dict[int, Entry]:
    """For a page that has the byte order of the EXIF block."""
    entries: dict[int, Entry] = {}
    for shared in directories.read(io.BytesIO(tags.exif or b""))[:1]:
        entries |= {tag: entry for tag, entry in shared.entries.items() if tag not in HANDLED}
    if tags.dpi:
        across, down = (page.entry(RATIONAL, *exif.as_rational(dots)) for dots in tags.dpi)
        entries |= zip(sorted(RESOLUTION), (across, down, page.entry(SHORT, 2)), strict=True)
    blocks = (XMP, BYTE, tags.xmp), (ICC, UNDEFINED, tags.icc), (IPTC, UNDEFINED, tags.iptc)
    return entries | {tag: Entry(kind, block) for tag, kind, block in blocks if block}


def still_true(page: Directory, stored: Pixels, dropped: Dropped) -> dict[int, Entry]:
    """The page's tags that hold for these edited samples, however they are coded."""
    entries = {tag: entry for tag, entry in page.entries.items() if tag not in CODING}
    if page.number(PHOTOMETRIC) == YCBCR:  # It was decoded to RGB.
        entries = {tag: entry for tag, entry in entries.items() if tag not in CHROMA}
        entries[PHOTOMETRIC] = page.entry(SHORT, RGB)
    for tag, reason in ((LAYERS, SHOWS_GLARE), (C2PA, UNTRUE)):
        if entries.pop(tag, None):
            dropped[NAMES[tag]] = reason
    if (old := entries.pop(RESOURCES, None)) and (resources := photoshop.without_previews(old.data, dropped)):
        entries[RESOURCES] = Entry(BYTE, resources)
    if (old := entries.get(GDAL_METADATA)) and _STATISTICS.search(old.data):
        entries[GDAL_METADATA] = Entry(old.kind, _STATISTICS.sub(b"", old.data))
        dropped["band statistics"] = UNTRUE
    for tag in LOWEST_SAMPLE:
        if (stated := page.numbers(tag)) and (stored.min((0, 1)) < stated[: stored.shape[2]]).any():
            del entries[tag]
            dropped["lowest sample value"] = UNTRUE
    return entries


def unportable(page: Directory, tags: Tags) -> list[str]:
    """The names of the tags that only a TIFF can hold."""
    left = page.entries.keys() - HANDLED - DESCRIPTIVE
    if not photoshop.has_more_than_iptc(page.raw(RESOURCES) or b""):
        left -= {RESOURCES}
    names = [NAMES.get(tag) or f"TIFF tag {TIFF.TAGS.get(tag, str(tag))}" for tag in sorted(left)]
    # A resolution with no unit is a scale, such as ImageJ's pixels per micron, unless it is 1 / 1.
    return names + ["pixel scale"] * (not tags.dpi and len(set(page.numbers(exif.X_RESOLUTION))) > 1)
