"""What can be scored: the unchanged input, a model, or the files that another tool wrote."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deglare.data.layouts import DataSet
from deglare.data.masks import derive_mask
from deglare.data.samples import Layers, Sample
from deglare.errors import DataError
from deglare.files import find_images
from deglare.inference.remover import Remover
from deglare.media.encoding import Encoding
from deglare.media.picture import Planes

Answer = tuple[Planes, NDArray[np.bool_]]
"""A diffuse picture and a mask."""


@dataclass(frozen=True)
class Method:
    name: str
    answer: Callable[[Sample, Layers], Answer]


UNCHANGED = Method("input", lambda _, layers: (layers.image, np.zeros_like(layers.mask)))


def model_method(name: str, remover: Remover, raw: bool) -> Method:
    def answer(_: Sample, layers: Layers) -> Answer:
        if raw:
            inspection = remover.inspect(layers.picture)
            rounded = np.asarray(np.rint(inspection.diffuse * 255) / 255, np.float32)
            return rounded, inspection.probability[0] > 0.5
        result = remover(layers.picture)
        return Encoding.of(layers.picture).display(np.atleast_3d(result.diffuse)), result.mask

    return Method(name, answer)


def folder_method(folder: Path, dataset: DataSet) -> Method:
    """Pictures in `folder`, or in its diffuse/ beside an optional mask/. Without masks, they are derived."""
    split = (folder / "diffuse").is_dir()
    pictures = _match(folder / "diffuse" if split else folder, dataset)
    masks = _match(folder / "mask", dataset) if split and (folder / "mask").is_dir() else None

    def answer(sample: Sample, layers: Layers) -> Answer:
        diffuse = sample.read_layer(pictures[sample.name], layers.picture)
        if masks:
            return diffuse, sample.read_mask(masks[sample.name], layers.picture)
        return diffuse, derive_mask((layers.image - diffuse).mean(0), diffuse.mean(0))

    return Method(str(folder), answer)


def _match(folder: Path, dataset: DataSet) -> dict[str, Path]:
    """Each sample's file: named as the sample or as its input, in the same subfolders or flat."""
    by_name = defaultdict(list)
    for path in find_images(folder):
        by_name[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    matches, problems = {}, []
    claimed: set[Path] = set()
    for sample in dataset.samples:
        mirrored = sample.input.relative_to(dataset.folder).with_suffix("").as_posix()
        paths = next(
            (by_name[name] for name in (sample.name, mirrored, sample.input.stem) if name in by_name), []
        )
        if len(paths) != 1 or paths[0] in claimed:
            problems.append(f"{sample.input}: has {'no single' if paths else 'no'} output in {folder}")
        else:
            matches[sample.name] = paths[0]
            claimed.add(paths[0])
    if problems:
        raise DataError.listing("unmatched files", problems)
    return matches
