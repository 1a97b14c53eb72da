"""What can be scored: the unchanged input, a model, or the files that another tool wrote."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deglare.data.layouts import DataSet, stem_within
from deglare.data.samples import Input, Sample
from deglare.errors import DataError
from deglare.files import find_images
from deglare.inference.remover import Remover
from deglare.media.encoding import Encoding
from deglare.media.picture import Planes

PROBED_FILES = 8


class Answer(NamedTuple):
    diffuse: Planes | None
    mask: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Method:
    name: str
    answer: Callable[[Sample, Input], Answer]
    has_pictures: bool = True
    has_masks: bool = True


UNCHANGED = Method("input", lambda _, given: Answer(given.image, np.zeros(given.image.shape[1:], bool)))


def model_method(name: str, remover: Remover, raw: bool) -> Method:
    def answer(_: Sample, given: Input) -> Answer:
        if raw:
            inspection = remover.inspect(given.picture)
            rounded = np.asarray(np.rint(inspection.diffuse * 255) / 255, np.float32)
            return Answer(rounded, inspection.probability[0] > 0.5)
        result = remover(given.picture)
        return Answer(Encoding.of(given.picture).display(np.atleast_3d(result.diffuse)), result.mask)

    return Method(name, answer)


def folder_method(folder: Path, dataset: DataSet) -> Method:
    """The files in `folder`/diffuse and `folder`/mask, or else the pictures or masks in `folder` itself."""
    pictures, masks = (
        _match(folder / layer, dataset) if (folder / layer).is_dir() else {} for layer in ("diffuse", "mask")
    )
    # Pictures may also lie beside mask/, as `deglare remove -o DIR --masks DIR/mask` leaves them.
    if not pictures and (not masks or find_images(folder) != find_images(folder / "mask")):
        files = _match(folder, dataset)
        probed = dataset.samples[:: -(-len(dataset.samples) // PROBED_FILES)]
        votes = [_is_mask(files[sample.name], sample) for sample in probed]
        if not masks and 2 * sum(votes) > len(votes):
            masks = files
        else:
            pictures = files

    def answer(sample: Sample, given: Input) -> Answer:
        return Answer(
            sample.read_layer(pictures[sample.name], given.picture) if pictures else None,
            sample.read_mask(masks[sample.name], given.picture) if masks else None,
        )

    return Method(str(folder), answer, bool(pictures), bool(masks))


def _is_mask(path: Path, sample: Sample) -> bool:
    """A mask, even a soft one, is mostly black or white where its picture has midtones."""
    given = sample.load_input()
    midtones = np.abs(given.image.mean(0) - 0.5) < 0.4
    extremes = (np.abs(sample.read_layer(path, given.picture) - 0.5) > 0.48).all(0)
    return bool(np.count_nonzero(extremes & midtones) > 0.75 * np.count_nonzero(midtones))


def _match(folder: Path, dataset: DataSet) -> dict[str, Path]:
    """Each sample's file: named as the sample or as its input, in the same subfolders or flat."""
    by_name = defaultdict(list)
    for path in find_images(folder):
        by_name[stem_within(folder, path)].append(path)
    matches, problems = {}, []
    claimed: set[Path] = set()
    for sample in dataset.samples:
        mirrored = stem_within(dataset.folder, sample.input)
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
