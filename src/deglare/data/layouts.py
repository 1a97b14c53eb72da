"""Data sets as users download them, recognised by their layout."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deglare.data.samples import Sample
from deglare.errors import DataError, InputNotFoundError
from deglare.files import find_images, walk_images

Split = Literal["train", "val", "test"]
Role = tuple[str, str, Path]
"""A sample's name, the layer of it that a file is, and the file."""
SHIQ_LAYERS = {"A": "input", "D": "diffuse", "S": "specular", "T": "mask"}
PSD_LAYERS = {"specular": "input", "diffuse": "diffuse"}


@dataclass(frozen=True)
class DataSet:
    layout: str
    folder: Path
    samples: tuple[Sample, ...]


def stem_within(folder: Path, path: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _plain(folder: Path) -> Iterator[Role]:
    """input/, with diffuse/ or mask/ or both, and perhaps specular/, matched by stem."""
    if (folder / "input").is_dir():
        for layer in ("input", "diffuse", "specular", "mask"):
            for path in walk_images(folder / layer) if (folder / layer).is_dir() else ():
                yield stem_within(folder / layer, path), layer, path


def _by_last_letter(folder: Path, pattern: str, layers: dict[str, str]) -> Iterator[Role]:
    for path in folder.glob(pattern):
        name, _, letter = stem_within(folder, path).rpartition("_")
        if letter in layers and name.replace("/", "").isdecimal():
            yield name, layers[letter], path


def _shiq(folder: Path) -> Iterator[Role]:
    return _by_last_letter(folder, "*_?.png", SHIQ_LAYERS)


def _sshr(folder: Path) -> Iterator[Role]:
    """Its `s` is shading and its `m` is the object's mask, so neither is used."""
    return _by_last_letter(folder, "*/*_?.jpg", {"i": "input", "d": "diffuse", "r": "specular"})


def _polarised(parts: dict[Path, str]) -> Iterator[Role]:
    """Folders of one layer each. Their names differ in punctuation, but leading zeros tell pictures apart."""
    for part, layer in parts.items():
        for path in walk_images(part):
            name = "_".join(re.findall(r"[^\W_]+", path.stem)) or path.stem
            yield (path.parent.relative_to(part) / name).as_posix(), layer, path


def _specular_diffuse(folder: Path) -> Iterator[Role]:
    """Here specular/ holds the pictures with glare, not the glare alone."""
    parts = {folder / name: layer for name, layer in PSD_LAYERS.items()}
    return _polarised(parts if all(map(Path.is_dir, parts)) else {})


def _psd(folder: Path) -> Iterator[Role]:
    """Only training takes the groups too: ten shots of one scene each would swamp a score of the pairs."""
    if any(folder.glob("*_specular")):
        yield from _polarised(
            {part: layer for name, layer in PSD_LAYERS.items() for part in folder.glob(f"*_{name}")}
        )
        for groups in folder.glob("*[Tt]rain_group"):
            yield from ((f"{groups.name}/{name}", layer, path) for name, layer, path in _psd_groups(groups))


def _psd_groups(folder: Path) -> Iterator[Role]:
    for path in walk_images(folder) if folder.resolve().name.endswith("_group") else ():
        name = stem_within(folder, path)
        group, found, index = path.stem.rpartition("-idx-")
        # Index 1 is the truth, and index 7 is the same polariser angle again.
        if found and index not in ("01", "07") and "unaligned" not in name.split("/"):
            yield name, "input", path
            if (truth := path.with_stem(f"{group}-idx-01")).exists():
                yield name, "diffuse", truth


LAYOUTS: dict[str, Callable[[Path], Iterator[Role]]] = {
    "plain": _plain,
    "specular/diffuse": _specular_diffuse,
    "SHIQ": _shiq,
    "PSD": _psd,
    "PSD groups": _psd_groups,
    "SSHR": _sshr,
}


def find_dataset(folder: Path, split: Split, *, needs_truth: bool = True) -> DataSet | None:
    """The pairs in `folder` itself, or else in its `split` folder, up to two levels down.

    Without `needs_truth`, the plain layout's input/ may stand alone.
    """
    if not folder.is_dir():
        raise InputNotFoundError(f"{folder}: no such folder")
    below = sorted([*folder.glob("*/"), *folder.glob("*/*/")])
    for candidate in (folder, *(path for path in below if path.name.lower() in (split, f"psd_{split}"))):
        for layout, roles_in in LAYOUTS.items():
            if roles := list(roles_in(candidate)):
                return DataSet(layout, candidate, _match(roles, needs_truth or layout != "plain"))
    return None


def open_dataset(folder: Path, split: Split, *, needs_truth: bool = True) -> DataSet:
    dataset = find_dataset(folder, split, needs_truth=needs_truth)
    if dataset is None:
        raise DataError(
            f"{folder}: no {split} pairs found; expected SHIQ, PSD, SSHR, specular/ beside diffuse/, "
            "or input/ beside diffuse/ or mask/"
        )
    return dataset


def open_pictures(folder: Path) -> DataSet:
    """Every picture below `folder`, as an input with no truth."""
    roles = [(stem_within(folder, path), "input", path) for path in find_images(folder)]
    return DataSet("plain", folder, _match(roles, needs_truth=False))


def _match(roles: list[Role], needs_truth: bool) -> tuple[Sample, ...]:
    """Every sample must have every layer that any has."""
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    problems = []
    for name, layer, path in sorted(roles):
        if (first := files[name].setdefault(layer, path)) != path:
            problems.append(f"{path}: has the same stem as {first.name}")
    layers = {"input", *(layer for _, layer, _ in roles)}
    if needs_truth and not layers & {"diffuse", "mask"}:
        layers.add("diffuse")
    for found in files.values():
        if missing := sorted(layers - found.keys()):
            problems.append(
                f"{found.get('input') or next(iter(found.values()))}: has no {' or '.join(missing)}"
            )
    if problems:
        raise DataError.listing("unmatched files", problems)
    return tuple(Sample(name, **found) for name, found in files.items())
