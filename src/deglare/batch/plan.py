"""Deciding which input goes to which outputs, before any work, so that no file is lost."""

import os
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from deglare.batch.products import Product
from deglare.errors import InputNotFoundError, OutputError
from deglare.files import (
    OUTPUT_MARKER,
    VIDEO_SUFFIXES,
    Unreadable,
    atomic_path,
    find_images,
    is_video,
    sweep_partials,
    walk_images,
)

Existing = Literal["refuse", "overwrite", "resume"]


@dataclass(frozen=True)
class Job:
    source: Path
    outputs: tuple[tuple[Product, Path], ...]
    """Those still to write. None are left if an earlier run made them all."""
    within: Path | None = None
    force: Path | None = None
    """The user's own masks."""
    conflict: str | None = None
    """Why this job must not run."""


def plan(
    inputs: Sequence[Path],
    products: Sequence[Product],
    existing: Existing = "refuse",
    within: Path | None = None,
    force: Path | None = None,
    *,
    videos: bool = False,
) -> list[Job]:
    """One job for each input file. Raises, with nothing written, if the run as a whole is unsafe.

    `videos` says whether folders are searched for them too. Each product of a video has the video's name.
    """
    single = inputs[0] if len(inputs) == 1 and not inputs[0].is_dir() else None
    files = {product: _names_a_file(product, single) for product in products}
    folders = [Path(product.destination) for product, is_file in files.items() if not is_file]
    for mask in (within, force):
        if mask and not mask.exists():
            raise InputNotFoundError(f"{mask}: no such mask file or folder")
    problems: dict[Path, str] = {}
    sources = _gather(inputs, videos, problems.__setitem__)
    nested = _nested_outputs(inputs, folders, videos)
    jobs = [
        Job(
            source,
            tuple(
                (
                    product,
                    Path(
                        product.destination,
                        "" if is_file else relative if is_video(source) else product.name(relative),
                    ),
                )
                for product, is_file in files.items()
            ),
            _mask_for(relative, within),
            # Most pictures of a folder need nothing forced.
            forced if (forced := _mask_for(relative, force)) and forced.exists() else None,
        )
        for source, relative in sources
    ]
    if force and not any(job.force for job in jobs):
        raise InputNotFoundError(
            f"{force}: has no mask for any input; name each by its input's stem and .png"
        )
    _protect_inputs(jobs)
    jobs = [_handle_existing(job, existing) for job in _mark_collisions(jobs)]

    for folder in nested:
        with atomic_path(folder / OUTPUT_MARKER) as partial:
            partial.touch()
    if existing == "resume":
        for folder in {target.parent for job in jobs for _, target in job.outputs}:
            sweep_partials(folder)
    return [Job(path, (), conflict=problem) for path, problem in problems.items()] + jobs


def _mask_for(relative: Path, masks: Path | None) -> Path | None:
    return masks / relative.with_suffix(".png") if masks and masks.is_dir() else masks


def _names_a_file(product: Product, single: Path | None) -> bool:
    path = Path(product.destination)
    suffixes = VIDEO_SUFFIXES if single and is_video(single) else product.suffixes
    if not product.destination:
        raise OutputError("an output's name is empty")
    if path.is_dir() or product.destination.endswith(("/", os.sep)):
        return False
    if single and path.suffix and suffixes:
        if path.suffix.lower() not in suffixes:
            raise OutputError(f"{path}: must end in {' '.join(suffixes)}, or in / if it is a folder")
        return True
    if path.exists() or path.suffix.lower() in suffixes or is_video(path):
        raise OutputError(f"{path}: names a file, but a folder is needed here")
    return False


def _gather(inputs: Sequence[Path], videos: bool, unreadable: Unreadable) -> list[tuple[Path, Path]]:
    """Each image once, with its path below the outputs. Among several inputs, a folder keeps its name."""
    found: dict[str, tuple[Path, Path]] = {}
    for path in inputs:
        if path.is_dir():
            top = Path(os.path.abspath(path)).name if len(inputs) > 1 else ""
            below = find_images(path, videos=videos, unreadable=unreadable)
            images = [(image, top / image.relative_to(path)) for image in below]
        elif path.exists():
            images = [(path, Path(path.name))]
        else:
            raise InputNotFoundError(f"{path}: no such file or folder")
        for image, relative in images:
            found.setdefault(os.path.abspath(image), (image, relative))
    return list(found.values())


def _nested_outputs(inputs: Sequence[Path], folders: Iterable[Path], videos: bool) -> list[Path]:
    """The output folders inside an input folder that are yet to be marked as such."""
    roots = [path.resolve() for path in inputs if path.is_dir()]
    nested = []
    for folder in folders:
        real = folder.resolve()
        if real in roots:
            raise OutputError(f"{folder}: is also an input folder, and inputs are never overwritten")
        if any(real.is_relative_to(root) for root in roots) and not (folder / OUTPUT_MARKER).exists():
            if folder.is_dir() and any(walk_images(folder, videos)):
                raise OutputError(
                    f"{folder}: is inside the input and holds input images; choose a new folder"
                )
            nested.append(folder)
    return nested


def _protect_inputs(jobs: Sequence[Job]) -> None:
    inputs = {_identity(path) for job in jobs for path in (job.source, job.within, job.force) if path} - {
        None
    }
    for job in jobs:
        for _, target in job.outputs:
            if _identity(target) in inputs:
                raise OutputError(f"{target}: is an input, and inputs are never overwritten")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _mark_collisions(jobs: Sequence[Job]) -> list[Job]:
    claims: dict[str, list[int]] = defaultdict(list)
    for number, job in enumerate(jobs):
        for _, target in job.outputs:
            claims[_name_on_disk(target)].append(number)
    marked = list(jobs)
    for name, numbers in claims.items():
        for number in numbers if len(numbers) > 1 else ():
            other = numbers[1] if number == numbers[0] else numbers[0]
            if other == number:
                raise OutputError(
                    f"{name}: two kinds of output would share this name; give each its own folder"
                )
            conflict = (
                f"{jobs[number].source}: would share {name} with {jobs[other].source}; rename one of them"
            )
            marked[number] = replace(jobs[number], conflict=conflict)
    return marked


def _name_on_disk(path: Path) -> str:
    name = os.path.realpath(path)
    return unicodedata.normalize("NFC", name).lower() if sys.platform in ("darwin", "win32") else name


def _handle_existing(job: Job, existing: Existing) -> Job:
    present = [target for _, target in job.outputs if os.path.lexists(target)]
    if present and existing == "refuse":
        raise OutputError(
            f"{present[0]}: already exists; pass --overwrite to replace it or --resume to keep it"
        )
    if existing == "resume":
        return replace(job, outputs=tuple(output for output in job.outputs if output[1] not in present))
    return job
