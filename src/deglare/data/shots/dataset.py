"""Folders of shots, written as a plain data set."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deglare.data.shots.light_stack import FEWEST_SHOTS, StackFit, read_directions
from deglare.data.shots.polarised import match_exposure, misalignment
from deglare.data.shots.truth import Light, Shot, without_glare
from deglare.data.writing import check_unused, write_png
from deglare.errors import DataError, DeglareError
from deglare.files import find_images
from deglare.media.encoding import Encoding, with_channels
from deglare.media.images import read_picture

MAX_STACK_PIXELS = 1_500_000_000
MAX_SHIFT = 1.5
FIT_TOLERANCE, TWIN_TOLERANCE = 0.07, 0.025


@dataclass(frozen=True)
class Estimate:
    name: Path
    shot: Shot
    diffuse: Light
    tolerance: float


def write_pairs(train: Sequence[Path], val: Sequence[Path], folder: Path) -> Iterator[DeglareError | None]:
    """Yield None for each pair written, and the reason for each shot or stack that was left out."""
    held = {path.resolve() for path in val}
    sources = {path.resolve(): path for path in (*train, *val)}
    names = {real: Path(os.path.abspath(path)).name for real, path in sources.items()}
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise DataError(
                f"{count} folders are named {name}; rename them, or their pairs would share names"
            )
    for path in sources.values():
        find_images(path)
    check_unused(*(folder / part for part in ("input", "diffuse", "train", "val")))
    for real, path in sources.items():
        split = folder / ("val" if real in held else "train" if val else "")
        is_polarised = (path / "parallel").is_dir() or (path / "cross").is_dir()
        try:
            for estimate in _polarised(path) if is_polarised else _light_stack(path):
                if isinstance(estimate, Estimate):
                    _write(estimate, split, names[real])
                yield None if isinstance(estimate, Estimate) else estimate
        except DataError as error:
            yield error


def _write(estimate: Estimate, folder: Path, group: str) -> None:
    truth = without_glare(estimate.shot, estimate.diffuse, estimate.tolerance)
    for layer, pixels in (("diffuse", truth), ("input", estimate.shot)):
        target = folder / layer / group / f"{estimate.name}.png"
        write_png(pixels[..., 0] if pixels.shape[2] == 1 else pixels, target)


def _by_stem(folder: Path) -> dict[Path, Path]:
    shots: dict[Path, Path] = {}
    for path in find_images(folder):
        if (first := shots.setdefault(path.relative_to(folder).with_suffix(""), path)) != path:
            raise DataError(f"{path}: has the same stem as {first.name}")
    return shots


def _read(path: Path, like: Shot | None = None) -> Shot:
    picture = read_picture(path)
    planes = Encoding.of(picture).display(np.atleast_3d(picture.pixels))
    if like is not None:
        if planes.shape[1:] != like.shape[:2]:
            raise DataError(
                f"{path}: is {planes.shape[2]} x {planes.shape[1]}, not {like.shape[1]} x {like.shape[0]}"
            )
        planes = with_channels(planes, like.shape[2])
    return np.rint(np.moveaxis(planes, 0, 2) * 255).astype(np.uint8, order="C")


def _light_stack(folder: Path) -> Iterator[Estimate | DeglareError]:
    paths = _by_stem(folder)
    if len({name.parent for name in paths}) > 1:
        raise DataError(f"{folder}: has shots in several folders; give each stack's own folder")
    if len(paths) < FEWEST_SHOTS:
        raise DataError(f"{folder}: a light stack needs at least {FEWEST_SHOTS} shots, not {len(paths)}")
    directions = read_directions(folder, list(paths.values()))
    try:
        first = _read(next(iter(paths.values())))
        if len(paths) * first[..., 0].size > MAX_STACK_PIXELS:
            raise DataError(
                f"{folder}: is over the limit of {MAX_STACK_PIXELS // 10**6} megapixels in a stack"
            )
        shots = np.empty((len(paths), *first.shape), np.uint8)
        for shot, path in zip(shots, paths.values(), strict=True):
            shot[:] = _read(path, first)
    except DeglareError as error:
        yield error
        return
    fit = StackFit.of(shots, directions)
    for number, name in enumerate(paths):
        yield Estimate(name, shots[number], fit.diffuse(number), FIT_TOLERANCE)


def _polarised(folder: Path) -> Iterator[Estimate | DeglareError]:
    if not ((folder / "parallel").is_dir() and (folder / "cross").is_dir()):
        raise DataError(f"{folder}: polarised shots need both parallel/ and cross/")
    parallel, cross = _by_stem(folder / "parallel"), _by_stem(folder / "cross")
    for name, path in sorted((cross | parallel).items()):
        try:
            if name not in parallel or name not in cross:
                raise DataError(f"{path}: has no twin in {'cross' if name in parallel else 'parallel'}/")
            shot = _read(path)
            twin = _read(cross[name], shot)
            if (shift := misalignment(shot, twin)) > MAX_SHIFT:
                raise DataError(f"{path}: is misaligned with its twin by about {shift:.0f} pixels")
            diffuse = match_exposure(twin, shot)
            if diffuse is None:
                raise DataError(f"{path}: is too dark or too bright to match with its twin")
        except DeglareError as error:
            yield error
        else:
            yield Estimate(name, shot, diffuse, TWIN_TOLERANCE)
