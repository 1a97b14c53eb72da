"""Finding image files, and writing files so that a crash leaves no half of one."""

import logging
import os
import secrets
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from deglare.errors import InputNotFoundError, OutputError

if sys.platform != "win32":
    import fcntl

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
LOCK_SUFFIX = ".lock"

Unreadable = Callable[[Path, str], None]
"""Told of each file or folder that a search cannot look into, with a line for the user."""


def is_hidden(path: Path) -> bool:
    """Such as the `._name` that macOS leaves beside each file on other systems' disks."""
    return path.name.startswith(".")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _warn(path: Path, problem: str) -> None:
    logging.getLogger("deglare").warning(problem)


def _refuse(path: Path, problem: str) -> None:
    raise InputNotFoundError(problem)


def find_images(folder: Path, *, videos: bool = False, unreadable: Unreadable = _refuse) -> list[Path]:
    """Every image below `folder`, sorted. Hidden files, hidden folders and marked outputs are passed over."""
    if not folder.is_dir():
        raise InputNotFoundError(f"{folder}: no such folder")
    problems: dict[Path, str] = {}
    images = sorted(walk_images(folder, videos, problems.__setitem__))
    if not (images or problems):
        raise InputNotFoundError(f"{folder}: no images in this folder")
    for path, problem in sorted(problems.items()):
        unreadable(path, problem)
    return images


def walk_images(
    folder: Path, videos: bool = False, unreadable: Unreadable = _warn, parents: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # A link that leads back up.
        return
    try:
        entries = [path for path in folder.iterdir() if not is_hidden(path)]
    except OSError as error:
        unreadable(folder, f"{folder}: cannot be listed ({error.strerror})")
        return
    for path in entries:
        try:
            is_folder = stat.S_ISDIR(path.stat().st_mode)
        except PermissionError as error:
            unreadable(path, f"{path}: cannot be read ({error.strerror})")
            continue
        except OSError:  # A broken link. If it is named as an image, its reader reports it.
            is_folder = False
        if not is_folder:
            if path.suffix.lower() in IMAGE_SUFFIXES or (videos and is_video(path)):
                yield path
        elif not os.path.exists(path / OUTPUT_MARKER):
            yield from walk_images(path, videos, unreadable, parents | {real})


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
    try:
        with _claimed_partial(make_folder(target.parent)) as partial:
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


@contextmanager
def _claimed_partial(folder: Path) -> Iterator[Path]:
    """A new name, which `sweep_partials` leaves alone for as long as this block and this process last."""
    while True:
        partial = folder / PARTIAL_NAME.format(secrets.token_hex(8))
        # A file of its own, since on Windows and SMB a lock also shuts out the owner's other handles.
        lock = partial.with_suffix(LOCK_SUFFIX)
        try:
            with lock.open("xb") as file:
                if sys.platform != "win32":  # There it is enough that an open file cannot be deleted.
                    with suppress(OSError):  # Where nothing can be locked, nothing is swept either.
                        fcntl.flock(file, fcntl.LOCK_EX)
                if lock.exists():  # Or else a sweep came between making it and locking it.
                    yield partial
                    return
        finally:
            with suppress(OSError):
                lock.unlink()


def sweep_partials(folder: Path) -> None:
    """Delete what killed writers left in `folder`, and nothing of a live one's."""
    pattern = Path(PARTIAL_NAME.format("*"))
    for lock in folder.glob(pattern.with_suffix(LOCK_SUFFIX).name):
        with suppress(OSError), ExitStack() as held:
            if sys.platform != "win32":
                fcntl.flock(held.enter_context(lock.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock.unlink()
    for partial in folder.glob(pattern.name):
        if not partial.with_suffix(LOCK_SUFFIX).exists():
            with suppress(OSError):
                partial.unlink()
