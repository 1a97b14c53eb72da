"""A TIFF's directories, as tifftools has them. It moves the tags that tifffile cannot write, such as EXIF."""

import io
import re
from typing import Any

import tifftools
from tifftools import Datatype, Tag

from deglare.media.metadata import exif, photoshop
from deglare.media.metadata.dropped import SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.picture import Pixels, Tags

Directory = dict[str, Any]
Entries = dict[int, dict[str, Any]]


def _codes(names: str) -> frozenset[int]:
    return frozenset(Tag[name].value for name in names.split())


CODING = _codes(
    "ImageWidth ImageLength Compression FillOrder StripOffsets RowsPerStrip StripByteCounts PlanarConfig "
    "FreeOffsets FreeByteCounts Predictor TileWidth TileLength TileOffsets TileByteCounts JPEGTables"
) | {292, 293, *range(512, 522), 50674}
"""How the pixels are coded and where they lie. The numbers are options of fax, old JPEG and LERC."""
YCBCR = frozenset(range(529, 533))
RESOLUTION = _codes("XResolution YResolution ResolutionUnit")
DESCRIPTIVE = _codes(
    "DocumentName ImageDescription Make Model Orientation Software DateTime Artist HostComputer Copyright "
    "PageName WhitePoint PrimaryChromaticities EXIFIFD GPSIFD"
) | {18246, 18249, *range(40091, 40096), 50341}
"""What EXIF shares with TIFF. The numbers are Windows' rating and texts, and Epson's print settings."""
SAMPLES = _codes(
    "NewSubfileType BitsPerSample Photometric SamplesPerPixel ExtraSamples SampleFormat ColorMap PageNumber"
)
SUBFILE_TYPE, PHOTOMETRIC, SUB_DIRECTORIES = 254, 262, 330
XMP, IPTC, RESOURCES, ICC, LAYERS, GDAL_METADATA, CREDENTIALS = 700, 33723, 34377, 34675, 37724, 42112, 52545
LOWEST_SAMPLE = (280, 340)
NAMES = {
    **dict.fromkeys((33550, 33922, 34264, 34735, 34736, 34737), "GeoTIFF position"),
    **dict.fromkeys(RESOLUTION, "pixel scale"),
    RESOURCES: "Photoshop resources",
    LAYERS: "Photoshop layers",
}
_STATISTICS = re.compile(r'\s*<Item name="STATISTICS_(?!VALID)[^<]*</Item>')


def parsed(block: bytes | io.BytesIO) -> Directory:
    directory: Directory = tifftools.read_tiff(io.BytesIO(block) if isinstance(block, bytes) else block)[
        "ifds"
    ][0]
    return directory


def number(directory: Directory, code: int) -> int:
    entry = directory["tags"].get(code)
    return int(entry["data"][0]) if entry else 0


def entry(datatype: Any, data: Any) -> dict[str, Any]:
    return {"datatype": datatype, "data": data}


def raw(directory: Directory, code: int) -> bytes | None:
    """A tag's bytes, whatever type it claims. Photoshop calls IPTC a list of 32-bit numbers."""
    found = directory["tags"].get(code)
    if not found:
        return None
    file = directory["path_or_fobj"]
    file.seek(found.get("offset", found["datapos"]))
    return bytes(file.read(found["count"] * Datatype[found["datatype"]].size))


def tags_of(directory: Directory) -> Tags:
    block = _as_exif(directory, DESCRIPTIVE)
    iptc = raw(directory, IPTC) or photoshop.iptc_of(raw(directory, RESOURCES) or b"")
    dpi = exif.resolution(_as_exif(directory, RESOLUTION))
    packet = raw(directory, XMP)
    return Tags(raw(directory, ICC), block, packet and packet.rstrip(b"\0"), dpi, iptc)


def _as_exif(directory: Directory, codes: frozenset[int]) -> bytes | None:
    entries = {code: each for code, each in directory["tags"].items() if code in codes}
    block = io.BytesIO()
    if entries:
        tifftools.write_tiff(directory | {"tags": entries}, block, bigtiff=False)
    return block.getvalue() or None


def entries_for(tags: Tags) -> Entries:
    entries: Entries = {}
    if tags.exif:
        entries |= {code: each for code, each in parsed(tags.exif)["tags"].items() if code in DESCRIPTIVE}
    if tags.dpi:
        across, down = (entry(Datatype.RATIONAL, list(exif.as_rational(dots))) for dots in tags.dpi)
        entries |= dict(zip(sorted(RESOLUTION), (across, down, entry(Datatype.SHORT, [2])), strict=True))
    if tags.xmp:
        entries[XMP] = entry(Datatype.BYTE, list(tags.xmp))
    return entries | {
        code: entry(Datatype.UNDEFINED, block)
        for code, block in ((ICC, tags.icc), (IPTC, tags.iptc))
        if block
    }


def still_true(directory: Directory, stored: Pixels, dropped: Dropped) -> Entries:
    """The directory's tags that hold for these edited samples, however they are coded."""
    entries = {code: each for code, each in directory["tags"].items() if code not in CODING}
    if number(directory, PHOTOMETRIC) == 6:  # YCbCr was decoded to RGB.
        entries = {code: each for code, each in entries.items() if code not in YCBCR}
        entries[PHOTOMETRIC] = entry(Datatype.SHORT, [2])
    if entries.pop(LAYERS, None):
        dropped[NAMES[LAYERS]] = SHOWS_GLARE
    if entries.pop(CREDENTIALS, None):
        dropped["C2PA content credentials"] = UNTRUE
    if resources := raw(directory, RESOURCES):
        entries[RESOURCES] = entry(Datatype.BYTE, list(photoshop.without_previews(resources, dropped)))
    text = entries.get(GDAL_METADATA, {}).get("data")
    if isinstance(text, str) and _STATISTICS.search(text):
        entries[GDAL_METADATA] = entry(Datatype.ASCII, _STATISTICS.sub("", text))
        dropped["band statistics"] = UNTRUE
    for code in LOWEST_SAMPLE:
        if code in entries and (stored.min((0, 1)) < max(entries[code]["data"])).any():
            del entries[code]
            dropped["lowest sample value"] = UNTRUE
    return {code: each for code, each in entries.items() if code != RESOURCES or each["data"]}


def unportable(directory: Directory, tags: Tags) -> list[str]:
    """The names of the tags that only a TIFF can hold."""
    left = (
        directory["tags"].keys() - CODING - YCBCR - DESCRIPTIVE - SAMPLES - {XMP, IPTC, ICC, SUB_DIRECTORIES}
    )
    if tags.dpi or len(set(directory["tags"].get(282, {}).get("data", []))) < 2:
        left -= RESOLUTION
    if not photoshop.has_more_than_iptc(raw(directory, RESOURCES) or b""):
        left -= {RESOURCES}
    return [NAMES.get(code) or f"TIFF tag {Tag[code].name if code in Tag else code}" for code in sorted(left)]
