"""Reading and writing image files."""

import errno
import re
import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from deglare.errors import DeglareError, ImageError, InputNotFoundError, OutputError, first_line
from deglare.files import atomic_path
from deglare.media.formats import TAG_NAMES, Format, format_for_name, format_of_file
from deglare.media.metadata import exif, xmp
from deglare.media.metadata.dropped import Dropped, report
from deglare.media.picture import Picture

_OUT_OF_MEMORY = re.compile(
    r"(out of|insufficient|not enough|allocate) memory|memory ?(alloc|error)|MEM_ERROR|bad_alloc"
    r"|(failed|unable) to allocate|failed to map segment|(creating|start new) thread",
    re.IGNORECASE,
)
"""C libraries say it only in words."""


def read_picture(path: Path) -> Picture:
    if not path.is_file():
        raise InputNotFoundError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    try:
        picture: Picture = _codec(format_of_file(path)).read(path)
    except ImageError as error:
        raise type(error)(f"{path}: {error}") from error
    except (DeglareError, MemoryError):
        raise
    except Exception as error:  # On a damaged file, the codecs raise almost anything.
        _raise_if_out_of_memory(error)
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise ImageError(f"{path}: cannot be read ({error.strerror})") from error
        fault = (
            "" if isinstance(error, NotImplementedError | ImportError) else "; it may be damaged or cut short"
        )
        raise ImageError(f"{path}: cannot be decoded{fault} ({_reason(error)})") from error
    return replace(picture, source=path)


def write_picture(picture: Picture, target: Path, *, unchanged: bool = False) -> None:
    """Write in the format that `target` names. An `unchanged` picture is copied, if the format is its own.

    What the output lacks of the source's metadata is logged as a warning.
    """
    format_, source = format_for_name(target), picture.source
    dropped: Dropped = {}
    # One format has both names, but only a .ppm holds colour.
    renamed = source and target.suffix.lower() == ".pgm" != source.suffix.lower() and picture.channels > 1
    is_own = source and format_of_file(source) == format_ and not renamed
    if source and is_own and unchanged:
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
        return
    try:
        if not is_own:
            picture = _converted(picture, format_, dropped)
        format_.check_holds(picture, target)
        with atomic_path(target) as partial:
            _codec(format_).write(_without_previews(picture, format_, dropped), partial, dropped)
    except (DeglareError, MemoryError):
        raise
    except Exception as error:  # Damaged tags show only when they are written again.
        _raise_if_out_of_memory(error)
        raise OutputError(f"{target}: cannot be written as {format_.name} ({_reason(error)})") from error
    if source:
        report(source, dropped)


def _converted(picture: Picture, format_: Format, dropped: Dropped) -> Picture:
    names: list[str] = []
    if picture.source and (portable := getattr(_codec(format_of_file(picture.source)), "portable", None)):
        picture, names = portable(picture)
    names += [
        name for tag, name in TAG_NAMES.items() if getattr(picture.tags, tag) and tag not in format_.tags
    ]
    dropped |= dict.fromkeys(names, f"not carried into {format_.name}")
    return replace(picture, source=None, palette=None, packed_bits=None)


def _without_previews(picture: Picture, format_: Format, dropped: Dropped) -> Picture:
    tags = picture.tags
    if tags.exif and "exif" in format_.tags:
        tags = replace(tags, exif=exif.without_previews(tags.exif, dropped))
    if tags.xmp and "xmp" in format_.tags:
        tags = replace(tags, xmp=xmp.without_previews(tags.xmp, dropped))
    return replace(picture, tags=tags)


def _codec(format_: Format) -> ModuleType:
    return import_module(f"deglare.media.codecs.{format_.codec}")


def _raise_if_out_of_memory(error: Exception) -> None:
    if _OUT_OF_MEMORY.search(str(error)):
        raise MemoryError(_reason(error)) from error


def _reason(error: Exception) -> str:
    """An error of libvips has its cause in `detail`."""
    return first_line(getattr(error, "detail", None) or getattr(error, "message", error))
