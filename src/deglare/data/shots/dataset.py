"""Folders of shots, written as a data set."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from deglare.data.layouts import Split
from deglare.data.shots.light_stack import FEWEST_SHOTS, StackFit, read_directions
from deglare.data.shots.polarised import match_exposure, misalignment
from deglare.data.shots.quadruples import SIDE, QuadrupleWriter, choose_crops
from deglare.data.shots.truth import Pair, Shot, without_glare
from deglare.data.writing import check_unused, write_png
from deglare.errors import DataError, DeglareError
from deglare.files import find_images
from deglare.media.encoding import Encoding, with_channels
from deglare.media.images import read_picture

MAX_STACK_PIXELS = 1_500_000_000
MAX_SHIFT = 1.5
FIT_TOLERANCE, TWIN_TOLERANCE = 0.07, 0.025


class Stack(NamedTuple):
    path: Path
    name: str
    split: Split


def write_pairs(
    train: Sequence[Path], val: Sequence[Path], test: Sequence[Path], folder: Path, quadruples: int | None
) -> Iterator[DeglareError | None]:
    """Yield None for each pair written, and the reason for each shot or stack that was left out.

    With `quadruples`, each stack gives that many crops in SHIQ's layout, and not its whole shots.
    """
    stacks = _assign(train, val, test)
    check_unused(*(folder / part for part in ("input", "diffuse", *get_args(Split))))
    writer = QuadrupleWriter(folder)
    for stack in stacks:
        problems: list[DeglareError] = []
        pairs = _pairs(stack.path, problems)
        if quadruples is None:
            for pair in pairs:
                _write(pair, folder / (stack.split if val or test else ""), stack.name)
                yield None
        elif crops := choose_crops(pairs, quadruples):
            for crop in crops:
                writer.write(crop, stack.split, stack.name)
                yield None
            writer.write_sources()
        elif not problems:
            yield DataError(f"{stack.path}: has no crop of {SIDE} x {SIDE} pixels that holds glare")
        yield from problems


def _assign(train: Sequence[Path], val: Sequence[Path], test: Sequence[Path]) -> list[Stack]:
    """Each folder once. One that is kept aside may also be among `train`, as a shell pattern puts it."""
    stacks: dict[Path, Stack] = {}
    for split, paths in zip(get_args(Split), (train, val, test), strict=True):
        for path in paths:
            find_images(path)
            if (earlier := stacks.get(path.resolve())) and earlier.split not in ("train", split):
                raise DataError(f"{path}: cannot be in both {earlier.split} and {split}")
            stacks[path.resolve()] = Stack(path, Path(os.path.abspath(path)).name, split)
    for name, count in Counter(stack.name for stack in stacks.values()).items():
        if count > 1:
            raise DataError(
                f"{count} folders are named {name}; rename them, or their pairs would share names"
            )
    return list(stacks.values())


def _pairs(folder: Path, problems: list[DeglareError]) -> Iterator[Pair]:
    is_polarised = (folder / "parallel").is_dir() or (folder / "cross").is_dir()
    try:
        yield from _polarised(folder, problems) if is_polarised else _light_stack(folder)
    except DeglareError as error:
        problems.append(error)


def _write(pair: Pair, folder: Path, group: str) -> None:
    for layer, pixels in (("diffuse", pair.truth), ("input", pair.shot)):
        target = folder / layer / group / f"{pair.name}.png"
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


def _light_stack(folder: Path) -> Iterator[Pair]:
    paths = _by_stem(folder)
    if len({name.parent for name in paths}) > 1:
        raise DataError(f"{folder}: has shots in several folders; give each stack's own folder")
    if len(paths) < FEWEST_SHOTS:
        raise DataError(f"{folder}: a light stack needs at least {FEWEST_SHOTS} shots, not {len(paths)}")
    directions = read_directions(folder, list(paths.values()))
    first = _read(next(iter(paths.values())))
    if len(paths) * first[..., 0].size > MAX_STACK_PIXELS:
        raise DataError(f"{folder}: is over the limit of {MAX_STACK_PIXELS // 10**6} megapixels in a stack")
    shots = np.empty((len(paths), *first.shape), np.uint8)
    for shot, path in zip(shots, paths.values(), strict=True):
        shot[:] = _read(path, first)
    fit = StackFit.of(shots, directions)
    for number, name in enumerate(paths):
        yield Pair(
            name.as_posix(), shots[number], without_glare(shots[number], fit.diffuse(number), FIT_TOLERANCE)
        )


def _polarised(folder: Path, problems: list[DeglareError]) -> Iterator[Pair]:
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
            problems.append(error)
        else:
            yield Pair(name.as_posix(), shot, without_glare(shot, diffuse, TWIN_TOLERANCE))
