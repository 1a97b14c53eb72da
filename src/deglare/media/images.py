"""Reading and writing image files."""

import shutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyvips

from deglare.errors import DeglareError, ImageError, InputNotFoundError, OutputError
from deglare.files import atomic_path
from deglare.media.formats import Format, format_for_name, format_of_file
from deglare.media.picture import Picture
from deglare.media.tags import without_thumbnails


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
        raise ImageError(
            f"{path}: cannot be decoded; it may be damaged or cut short ({_reason(error)})"
        ) from error
    return replace(picture, source=path)


def write_picture(picture: Picture, target: Path, *, unchanged: bool = False) -> None:
    """Write in the format that `target` names. An `unchanged` picture is copied, if the format is its own."""
    format_ = format_for_name(target)
    # One format has both names, but only a .ppm holds colour.
    renamed = picture.source and target.suffix.lower() == ".pgm" != picture.source.suffix.lower()
    if not picture.source or format_of_file(picture.source) != format_ or (renamed and picture.channels > 1):
        picture = replace(picture, source=None, palette=None, packed_bits=None)
    elif unchanged:
        with atomic_path(target) as partial:
            shutil.copyfile(picture.source, partial)
        return
    try:
        format_.check_holds(picture, target)
        with atomic_path(target) as partial:
            _codec(format_).write(replace(picture, tags=without_thumbnails(picture.tags)), partial)
    except (DeglareError, MemoryError):
        raise
    except Exception as error:  # Damaged tags show only when they are written again.
        raise OutputError(f"{target}: cannot be written as {format_.name} ({_reason(error)})") from error


def _codec(format_: Format) -> ModuleType:
    return import_module(f"deglare.media.codecs.{format_.codec}")


def _reason(error: Exception) -> str:
    text = error.detail or error.message if isinstance(error, pyvips.Error) else str(error)
    return str(text).strip().partition("\n")[0]
