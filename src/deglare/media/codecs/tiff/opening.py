"""Opening a TIFF strictly. tifffile logs most damage and goes on, and here that is an error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from deglare.errors import ImageError, UnsupportedError
from deglare.files import RAW
from deglare.media.picture import check_header

REDUCED, MASK = 1, 4
"""Bits of a page's NewSubfileType."""
DNG_VERSION = 50706

_problems: ContextVar[list[str] | None] = ContextVar("problems", default=None)


def _is_of_others(record: logging.LogRecord) -> bool:
    """A log filter, which leaves the calling program's own use of tifffile alone."""
    problems = _problems.get()
    # The standard tells readers to pass over a tag of an unknown type.
    if problems is not None and record.levelno >= logging.ERROR and "data type" not in record.getMessage():
        problems.append(record.getMessage())
    return problems is None


logging.getLogger("tifffile").addFilter(_is_of_others)


@contextmanager
def _strictly() -> Iterator[None]:
    problems: list[str] = []
    token = _problems.set(problems)
    try:
        yield
    finally:
        _problems.reset(token)
    if problems:
        raise ValueError(problems[0].rpartition("> ")[2])


@contextmanager
def opened(path: Path) -> Iterator[tuple[TiffPage, TiffPage | None]]:
    """The picture's page, and that of its validity mask if it has one."""
    # The flags make every page a full one, and keep tifffile from looking for a series' other files.
    with path.open("rb") as stream, _strictly(), TiffFile(stream, is_lsm=False, is_scanimage=False) as file:
        with _strictly():
            main, *others = (page.aspage() for page in file.pages)
        is_mosaic = main.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
        if is_mosaic or (main.subfiletype & REDUCED and (main.subifds or DNG_VERSION in main.tags)):
            raise UnsupportedError.named(RAW)
        if main.subfiletype & REDUCED and others:
            raise ImageError("its first page is only a preview; save the picture as its own file")
        pages = 1 + sum(not page.subfiletype & (REDUCED | MASK) for page in others)
        stacked = int((file.imagej_metadata or {}).get("images", 1))
        check_header(main.imagewidth, main.imagelength, max(pages, stacked, main.imagedepth))
        size = main.imagewidth, main.imagelength
        masks = (
            page for page in others if page.subfiletype & MASK and (page.imagewidth, page.imagelength) == size
        )
        mask = next(masks, None)
        for page in (main, mask) if mask else (main,):
            _check_pixels_are_there(page, file.filehandle.size)
        yield main, mask


def _check_pixels_are_there(page: TiffPage, file_size: int) -> None:
    if page.compression not in TIFF.DECOMPRESSORS:
        name = page.compression.name if isinstance(page.compression, COMPRESSION) else page.compression
        raise UnsupportedError(f"TIFF compression {name} is not supported; save it with Deflate or LZW")
    ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
    # tifffile would fill in what is missing.
    if not page.size or max(ends) > file_size or len(ends) < np.prod(page.chunked):
        raise ValueError("some of its pixels are missing")
