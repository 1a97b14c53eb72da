"""Finding image files, and writing files so that a crash leaves no half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deglare.errors import InputNotFoundError, OutputError

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .tif .tiff .webp .avif .bmp .pgm .ppm .pnm .heic .heif".split()  # noqa: SIM905
)
RAW = "camera RAW"
UNSUPPORTED_SUFFIXES = {
    suffix: name
    for name, suffixes in {
        RAW: ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .mrw .nef .nrw .orf .pef .raf .rw2 .rwl .sr2 .srw .x3f",
        "OpenEXR": ".exr",
        "DICOM": ".dcm .dicom",
        "GIF": ".gif",
        "JPEG 2000": ".jp2 .j2k",
        "JPEG XL": ".jxl",
        "Photoshop": ".psd .psb",
    }.items()
    for suffix in suffixes.split()
}
"""Pictures that a folder search passes over, and the name of their format."""
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi")
OUTPUT_MARKER = ".deglare-output"
"""Left in an output folder that lies inside an input folder, so that no run takes its files for inputs."""
PARTIAL_NAME = ".deglare-{}.partial"


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_images(folder: Path, *, videos: bool = False) -> list[Path]:
    """Every image below `folder`, sorted. Hidden files, hidden folders and marked outputs are passed over."""
    if not folder.is_dir():
        raise InputNotFoundError(f"{folder}: no such folder")
    images = sorted(walk_images(folder, videos))
    if not images:
        raise InputNotFoundError(f"{folder}: no images in this folder")
    return images


def walk_images(folder: Path, videos: bool = False, parents: frozenset[Path] = frozenset()) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # A link that leads back up.
        return
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputNotFoundError(f"{folder}: cannot be listed ({error.strerror})") from error
    for path in entries:
        if not path.is_dir():
            if path.suffix.lower() in IMAGE_SUFFIXES or (videos and is_video(path)):
                yield path
        elif not os.path.exists(path / OUTPUT_MARKER):
            yield from walk_images(path, videos, parents | {real})


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{folder}: cannot be used as a folder ({error.strerror})") from error
    return folder


@contextmanager
def atomic_path(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `target` only if the block succeeds.

    `durable` also waits for the disk, so that the file outlives a power cut.
    """
    partial = make_folder(target.parent) / PARTIAL_NAME.format(secrets.token_hex(8))
    try:
        try:
            yield partial
            if durable:
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"{target}: cannot be written ({error.strerror or error})") from error


def sweep_partials(folder: Path) -> None:
    """Delete what killed writers left in `folder`."""
    for partial in folder.glob(PARTIAL_NAME.format("*")):
        partial.unlink(missing_ok=True)
