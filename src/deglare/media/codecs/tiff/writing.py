"""Writing a TIFF. tifffile codes the samples, and the source's own tags go on saying what they mean."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PLANARCONFIG, TiffPage

from deglare.media.codecs.tiff import directories, tags
from deglare.media.codecs.tiff.directories import BYTE, SUB_DIRECTORIES, Directory, Entry
from deglare.media.codecs.tiff.opening import MASK, REDUCED, opened
from deglare.media.codecs.tiff.samples import EXTRAS, Samples
from deglare.media.metadata import exif
from deglare.media.metadata.dropped import SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.picture import Picture, Pixels
from deglare.media.tags import byte_order

LOSSLESS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)
CLASSIC_LIMIT = 2**31
"""Of the samples' bytes. Overviews add a third, and LZW can make noise half as large again."""


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    is_big = picture.pixels.nbytes > CLASSIC_LIMIT
    with path.open("wb") as file:
        if not picture.source:
            # The EXIF block keeps its place after the header, since maker notes point all over it.
            start, block = 16 if is_big else 8, picture.tags.exif or b""
            directories.write(file, [_new(picture)], (start, block[start:]), is_big=is_big)
            return
        with opened(picture.source) as (page, _), picture.source.open("rb") as source:
            if b"LAYOUT=IFDS_BEFORE_DATA" in source.read(256):
                dropped["GDAL's COG header"] = UNTRUE
            pages = _edited(picture, page, directories.read(source), dropped)
            directories.write(
                file, pages, directories.maker_note(pages[0]), is_big=is_big or page.parent.is_bigtiff
            )


def _new(picture: Picture) -> Directory:
    extras = picture.extras or ("alpha",) * picture.has_alpha
    coded = _coded(
        np.atleast_3d(picture.pixels),
        photometric={1: "minisblack", 3: "rgb", 4: "separated"}[picture.colours],
        extrasamples=[code for extra in extras for code, kind in EXTRAS.items() if kind == extra] or None,
        compression=COMPRESSION.ADOBE_DEFLATE,
        predictor=picture.pixels.dtype.kind != "f",
        byteorder=byte_order(picture.tags.exif or b"II"),
    )
    own = {tag: entry for tag, entry in coded.entries.items() if tag not in tags.RESOLUTION}
    return replace(coded, entries=own | tags.entries_for(picture.tags, coded))


def _edited(
    picture: Picture, page: TiffPage, originals: list[Directory], dropped: Dropped
) -> list[Directory]:
    samples = Samples.of(page)
    stored = latest = samples.to_stored(picture.pixels, page)

    def again(original: Directory, pixels: Pixels) -> Directory:
        coded, entries = _coded_like(pixels, page, original), tags.still_true(original, pixels, dropped)
        below = entries.pop(SUB_DIRECTORIES, None)
        if below and (chains := [[kept] for chain in below.chains for kept in companions(chain)]):
            entries[SUB_DIRECTORIES] = replace(below, chains=chains)
        # 24-bit floats are written with 32.
        coding = {
            tag: entry for tag, entry in coded.entries.items() if tag in tags.CODING or tag == tags.BITS
        }
        return replace(coded, entries=entries | coding)

    def companions(chain: list[Directory]) -> list[Directory]:
        """Masks as they are, and overviews made again."""
        nonlocal latest
        kept = []
        for other in chain:
            kind, height, width = map(other.number, (tags.SUBFILE_TYPE, tags.HEIGHT, tags.WIDTH))
            is_smaller = 0 < height <= len(stored) and 0 < width <= stored.shape[1]
            if kind & MASK:
                kept.append(other)
            elif kind & REDUCED and is_smaller and _meaning(other) == _meaning(originals[0]):
                from deglare.media.codecs.tiff.overviews import reduced  # OpenCV is slow to import.

                latest = reduced(latest if len(latest) > height else stored, height, width, samples)
                kept.append(again(other, latest))
            else:
                dropped["TIFF preview"] = SHOWS_GLARE
        return kept

    main = again(originals[0], stored)
    if picture.tags.xmp and picture.tags.xmp != (main.raw(tags.XMP) or b"").rstrip(b"\0"):
        main.entries[tags.XMP] = Entry(BYTE, picture.tags.xmp)
    if directories.maker_note(main)[1]:
        entries = main.entries[directories.EXIF].chains[0][0].entries
        note = entries[directories.MAKER_NOTE]
        entries[directories.MAKER_NOTE] = replace(note, data=exif.without_embedded(note.data, dropped))
    return [main, *companions(originals[1:])]


def _meaning(page: Directory) -> list[int]:
    photometric = page.number(tags.PHOTOMETRIC)
    layout = [page.number(tag) or 1 for tag in (tags.BITS, tags.SAMPLE_COUNT, tags.SAMPLE_FORMAT)]
    return [*layout, tags.RGB if photometric == tags.YCBCR else photometric]


def _coded_like(stored: Pixels, page: TiffPage, original: Directory) -> Directory:
    """With the original's strips or tiles, and with the page's compression if that loses nothing."""
    bits, is_kept = page.bitspersample, page.compression in LOSSLESS
    compression = page.compression if is_kept else COMPRESSION.ADOBE_DEFLATE
    if bits == 1 and stored.shape[2] == 1:
        stored = stored.astype(bool)
    elif bits != 8 * stored.itemsize and stored.dtype.kind != "f":
        compression = COMPRESSION.NONE  # tifffile packs bits or compresses them, not both.
    predicts = page.predictor != 1 if is_kept else stored.dtype.kind == "u"
    tile = original.number(tags.TILE_HEIGHT), original.number(tags.TILE_WIDTH)
    return _coded(
        stored,
        separate=page.planarconfig == PLANARCONFIG.SEPARATE,
        photometric="minisblack",
        bitspersample=None if stored.dtype.kind == "f" else bits,
        compression=compression,
        predictor=predicts and compression != COMPRESSION.NONE and bits > 1,
        tile=tile if all(side and not side % 16 for side in tile) else None,
        rowsperstrip=original.number(tags.ROWS_PER_STRIP) or None,
        byteorder=page.parent.byteorder,
    )


def _coded(stored: Pixels, *, separate: bool = False, **options: Any) -> Directory:
    """In memory, from where its strips or tiles are copied."""
    if stored.shape[2] == 1:
        stored = stored[..., 0]
    else:
        stored = np.moveaxis(stored, 2, 0) if separate else stored
        options["planarconfig"] = PLANARCONFIG.SEPARATE if separate else PLANARCONFIG.CONTIG
    if options["compression"] == COMPRESSION.ADOBE_DEFLATE:
        options["compressionargs"] = {"level": 3}
    coded = io.BytesIO()
    tifffile.imwrite(
        coded, stored, bigtiff=stored.nbytes > CLASSIC_LIMIT, metadata=None, software=False, **options
    )
    return directories.read(coded)[0]
