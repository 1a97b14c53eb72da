"""Writing a TIFF. tifffile codes the samples, and the source's own tags go on saying what they mean."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import tifftools
from tifffile import COMPRESSION, PLANARCONFIG, TiffPage

from deglare.media.codecs.tiff import directories
from deglare.media.codecs.tiff.directories import CODING, SUB_DIRECTORIES, SUBFILE_TYPE, Directory, number
from deglare.media.codecs.tiff.opening import MASK, REDUCED, opened, strictly
from deglare.media.codecs.tiff.samples import EXTRAS, Samples
from deglare.media.metadata.dropped import SHOWS_GLARE, UNTRUE, Dropped
from deglare.media.picture import Picture, Pixels

LOSSLESS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)
CLASSIC_LIMIT = 2**31
"""Of the samples' bytes. LZW can make noise half as large again."""


def write(picture: Picture, path: Path, dropped: Dropped) -> None:
    with strictly(), path.open("w+b") as file:
        if not picture.source:
            tifftools.write_tiff([_new(picture)], file)
            return
        with opened(picture.source) as (page, _), picture.source.open("rb") as source:
            if b"LAYOUT=IFDS_BEFORE_DATA" in source.read(256):
                dropped["cloud-optimised order of tiles"] = UNTRUE
            pages = _edited(picture, page, tifftools.read_tiff(source)["ifds"], dropped)
            tifftools.write_tiff(pages, file, bigtiff=page.parent.is_bigtiff)


def _new(picture: Picture) -> Directory:
    extras = picture.extras or ("alpha",) * picture.has_alpha
    coded = _coded(
        np.atleast_3d(picture.pixels),
        photometric={1: "minisblack", 3: "rgb", 4: "separated"}[picture.colours],
        extrasamples=[code for extra in extras for code, kind in EXTRAS.items() if kind == extra],
        compression=COMPRESSION.ADOBE_DEFLATE,
        predictor=picture.pixels.dtype.kind != "f",
        # Some maker notes take their byte order from the file's.
        byteorder=">" if (picture.tags.exif or b"").startswith(b"MM") else "<",
    )
    own = {code: each for code, each in coded["tags"].items() if code not in directories.RESOLUTION}
    return coded | {"tags": own | directories.entries_for(picture.tags)}


def _edited(
    picture: Picture, page: TiffPage, originals: list[Directory], dropped: Dropped
) -> list[Directory]:
    samples = Samples.of(page)
    stored = latest = samples.to_stored(picture.pixels, page)

    def again(original: Directory, pixels: Pixels) -> Directory:
        coded = _coded_like(pixels, page, number(original, 322), number(original, 323))
        entries = directories.still_true(original, pixels, dropped)
        if below := entries.pop(SUB_DIRECTORIES, None):
            chains = [kept for chain in below["ifds"] if (kept := companions(chain))]
            entries |= {SUB_DIRECTORIES: below | {"ifds": chains}} if chains else {}
        return coded | {
            "tags": entries | {code: each for code, each in coded["tags"].items() if code in CODING}
        }

    def companions(chain: list[Directory]) -> list[Directory]:
        """Masks as they are, and overviews made again."""
        nonlocal latest
        kept = []
        for other in chain:
            kind = number(other, SUBFILE_TYPE)
            if kind & MASK:
                kept.append(other)
            elif kind & REDUCED and _meaning(other) == _meaning(originals[0]):
                from deglare.media.codecs.tiff.overviews import reduced  # OpenCV is slow to import.

                height, width = number(other, 257), number(other, 256)
                if not (0 < height <= len(stored) and 0 < width <= stored.shape[1]):
                    raise ValueError("an overview is larger than its picture")
                latest = reduced(latest if len(latest) > height else stored, height, width, samples)
                kept.append(again(other, latest))
            else:
                dropped["TIFF preview"] = SHOWS_GLARE
        return kept

    main = again(originals[0], stored)
    old, new = (directories.entries_for(tags) for tags in (directories.tags_of(originals[0]), picture.tags))
    for code in (directories.XMP, directories.ICC):
        if code in new and new[code] != old.get(code):
            main["tags"][code] = new[code]
    if picture.tags.exif and "EXIF thumbnail" in dropped:  # It lay in the maker note.
        main["tags"] |= {code: each for code, each in new.items() if "ifds" in each}
    return [main, *companions(originals[1:])]


def _meaning(directory: Directory) -> tuple[Any, ...]:
    photometric = number(directory, directories.PHOTOMETRIC)
    bits, count, kind = (number(directory, code) or 1 for code in (258, 277, 339))
    return bits, count, kind, 2 if photometric == 6 else photometric


def _coded_like(stored: Pixels, page: TiffPage, tile_width: int, tile_height: int) -> Directory:
    """With the page's layout, and with its compression if that loses nothing."""
    bits, is_kept = page.bitspersample, page.compression in LOSSLESS
    compression = page.compression if is_kept else COMPRESSION.ADOBE_DEFLATE
    if bits == 1 and stored.shape[2] == 1:
        stored = stored.astype(bool)
    elif bits != 8 * stored.itemsize and stored.dtype.kind != "f":
        compression = COMPRESSION.NONE  # tifffile packs bits or compresses them, not both.
    predicts = page.predictor != 1 if is_kept else stored.dtype.kind == "u"
    is_tiled = tile_width and tile_height and not (tile_width % 16 or tile_height % 16)
    return _coded(
        stored,
        separate=page.planarconfig == PLANARCONFIG.SEPARATE,
        photometric="minisblack",
        bitspersample=None if stored.dtype.kind == "f" else bits,
        compression=compression,
        predictor=predicts and compression != COMPRESSION.NONE and bits > 1,
        tile=(tile_height, tile_width) if is_tiled else None,
        byteorder=page.parent.byteorder,
    )


def _coded(stored: Pixels, *, separate: bool = False, **options: Any) -> Directory:
    """In memory, from where tifftools copies the strips or tiles."""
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
    return directories.parsed(coded)
