"""Data sets as users download them, recognised by their layout."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deglare.data.samples import Sample
from deglare.errors import DataError, InputNotFoundError
from deglare.files import walk_images

Split = Literal["train", "val", "test"]
Role = tuple[str, str, Path]
"""A sample's name, the layer of it that a file is, and the file."""


@dataclass(frozen=True)
class DataSet:
    layout: str
    folder: Path
    samples: tuple[Sample, ...]


def _plain(folder: Path) -> Iterator[Role]:
    """input/, with diffuse/ or mask/ or both, and perhaps specular/, matched by stem."""
    if (folder / "input").is_dir():
        for layer in ("input", "diffuse", "specular", "mask"):
            for path in walk_images(folder / layer) if (folder / layer).is_dir() else ():
                yield path.relative_to(folder / layer).with_suffix("").as_posix(), layer, path


def _by_last_letter(folder: Path, pattern: str, layers: dict[str, str]) -> Iterator[Role]:
    for path in folder.glob(pattern):
        name, _, letter = path.relative_to(folder).with_suffix("").as_posix().rpartition("_")
        if letter in layers and name.replace("/", "").isdecimal():
            yield name, layers[letter], path


def _shiq(folder: Path) -> Iterator[Role]:
    return _by_last_letter(folder, "*_?.png", {"A": "input", "D": "diffuse", "S": "specular", "T": "mask"})


def _sshr(folder: Path) -> Iterator[Role]:
    """Its `s` is shading and its `m` is the object's mask, so neither is used."""
    return _by_last_letter(folder, "*/*_?.jpg", {"i": "input", "d": "diffuse", "r": "specular"})


def _psd(folder: Path) -> Iterator[Role]:
    if not any(folder.glob("*_specular")):
        return
    for ending, layer in (("specular", "input"), ("diffuse", "diffuse")):
        for path in (path for part in folder.glob(f"*_{ending}") for path in walk_images(part)):
            # The two folders differ in punctuation, but leading zeros tell pictures apart.
            yield "_".join(re.findall(r"[^\W_]+", path.stem)), layer, path
    for path in (path for part in folder.glob("*_group") for path in walk_images(part)):
        group, found, index = path.stem.rpartition("-idx-")
        # Index 1 is the truth, and index 7 is the same polariser angle again.
        if found and index not in ("01", "07"):
            name = path.relative_to(folder).with_suffix("").as_posix()
            yield name, "input", path
            if (truth := path.with_stem(f"{group}-idx-01")).exists():
                yield name, "diffuse", truth


LAYOUTS: dict[str, Callable[[Path], Iterator[Role]]] = {
    "plain": _plain,
    "SHIQ": _shiq,
    "PSD": _psd,
    "SSHR": _sshr,
}


def find_dataset(folder: Path, split: Split) -> DataSet | None:
    """The pairs in `folder` itself, or else in its `split` folder, up to two levels down."""
    if not folder.is_dir():
        raise InputNotFoundError(f"{folder}: no such folder")
    below = sorted([*folder.glob("*/"), *folder.glob("*/*/")])
    for candidate in (folder, *(path for path in below if path.name.lower() in (split, f"psd_{split}"))):
        for layout, roles_in in LAYOUTS.items():
            if roles := list(roles_in(candidate)):
                return DataSet(layout, candidate, _match(roles))
    return None


def open_dataset(folder: Path, split: Split) -> DataSet:
    dataset = find_dataset(folder, split)
    if dataset is None:
        raise DataError(
            f"{folder}: no {split} pairs found; expected SHIQ, PSD, SSHR, or input/ beside diffuse/ or mask/"
        )
    return dataset


def _match(roles: list[Role]) -> tuple[Sample, ...]:
    """Every sample must have every layer that any has."""
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    problems = []
    for name, layer, path in sorted(roles):
        if (first := files[name].setdefault(layer, path)) != path:
            problems.append(f"{path}: has the same stem as {first.name}")
    layers = {"input", *(layer for _, layer, _ in roles)}
    if not layers & {"diffuse", "mask"}:
        layers.add("diffuse")
    for found in files.values():
        if missing := sorted(layers - found.keys()):
            problems.append(
                f"{found.get('input') or next(iter(found.values()))}: has no {' or '.join(missing)}"
            )
    if problems:
        raise DataError.listing("unmatched files", problems)
    return tuple(Sample(name, **found) for name, found in files.items())
