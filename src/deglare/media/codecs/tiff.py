"""TIFF. libvips codes the pixels and tifftools moves the camera, GPS and descriptive tags that it drops."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import tifftools
from PIL import TiffImagePlugin
from tifftools import Tag

from deglare.media import pillow, vips
from deglare.media.picture import Picture

Directory = dict[str, Any]

EXIF_TAGS = frozenset(
    Tag[name].value
    for name in (
        *("DocumentName", "ImageDescription", "Make", "Model", "Orientation", "Software", "DateTime"),
        *("Artist", "HostComputer", "Copyright", "EXIFIFD", "GPSIFD"),
    )
)
PRIVATE_TAGS = range(32768, 65536)
"""Tags of other standards, such as IPTC and GeoTIFF."""
STALE_TAGS = frozenset({34377, 37724})
"""Photoshop's preview and layers, which would bring the glare back."""
UNCOMPRESSED = 1
PALETTE = 3
XMP, ICC = 700, 34675
CLASSIC_LIMIT = 2**32 - 2**26


def read(path: Path) -> Picture:
    directories = tifftools.read_tiff(path)["ifds"]
    pages = [number for number, page in enumerate(directories) if not _number(page, Tag.NewSubfileType) & 1]
    if pages[:1] != [0]:
        raise ValueError("its first page is only a preview, as in a camera raw file")
    with vips.opened(path, "tiffload") as image:
        picture = vips.to_picture(image, len(pages))
    if _number(directories[0], Tag.Photometric) == PALETTE and picture.pixels.itemsize == 1:
        with pillow.admitting(picture), TiffImagePlugin.TiffImageFile(path) as indexed:
            picture = replace(picture, palette=pillow.palette_of(indexed))
    tags = {tag: entry for tag, entry in directories[0]["tags"].items() if tag in EXIF_TAGS}
    exif = io.BytesIO()
    if tags:
        tifftools.write_tiff(directories[0] | {"tags": tags}, exif, bigtiff=False)
    return replace(picture, tags=replace(picture.tags, exif=exif.getvalue() or None))


def write(picture: Picture, path: Path) -> None:
    original = tifftools.read_tiff(picture.source)["ifds"][0] if picture.source else {"tags": {}}
    carried = {
        tag: entry for tag, entry in original["tags"].items() if tag in PRIVATE_TAGS and tag not in STALE_TAGS
    }
    if picture.tags.exif:
        exif = tifftools.read_tiff(io.BytesIO(picture.tags.exif))["ifds"][0]
        carried |= {tag: entry for tag, entry in exif["tags"].items() if tag in EXIF_TAGS}

    coded = tifftools.read_tiff(
        io.BytesIO(_encode(picture, _number(original, Tag.Compression) != UNCOMPRESSED))
    )
    tags = coded["ifds"][0]["tags"]
    if not picture.tags.dpi:
        for invented in (Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit):
            tags.pop(invented.value, None)
    tags |= carried
    if xmp := picture.tags.xmp:
        tags[XMP] = {"datatype": tifftools.Datatype.BYTE, "data": list(xmp)}
    if icc := picture.tags.icc:
        tags[ICC] = {"datatype": tifftools.Datatype.UNDEFINED, "data": icc}
    with path.open("w+b") as file:
        tifftools.write_tiff(coded, file)


def _encode(picture: Picture, compressed: bool) -> bytes:
    """The pixels and the resolution alone."""
    dpi = picture.tags.dpi or (72, 72)
    if picture.palette is not None:
        indexed = pillow.to_indexed(picture.pixels, picture.palette)
        return pillow.encode(
            indexed, "TIFF", dpi=dpi, compression="tiff_adobe_deflate" if compressed else "raw"
        )
    encoded: bytes = vips.from_picture(picture).tiffsave_buffer(
        bigtiff=picture.pixels.nbytes > CLASSIC_LIMIT,
        bitdepth=picture.packed_bits or 0,
        compression="deflate" if compressed else "none",
        level=3,
        predictor="none" if picture.packed_bits or picture.pixels.dtype.kind == "f" else "horizontal",
        xres=dpi[0] / vips.MM_PER_INCH,
        yres=dpi[1] / vips.MM_PER_INCH,
        resunit="inch",
    )
    return encoded


def _number(directory: Directory, tag: Any) -> int:
    entry = directory["tags"].get(tag.value)
    return int(entry["data"][0]) if entry else 0
