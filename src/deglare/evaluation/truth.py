"""What is known of the pictures to score on: pairs or masks, labelled spots, or that they have no glare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from deglare.data.layouts import DataSet, Split, open_dataset, open_pictures
from deglare.data.spots import Spot, read_spots
from deglare.errors import DataError
from deglare.files import is_hidden, walk_images

SPOTS_FILE = "spots.csv"


@dataclass(frozen=True)
class Truth:
    dataset: DataSet
    spots: Mapping[str, Sequence[Spot]] = field(default_factory=dict)
    """By sample name."""

    @property
    def has_layers(self) -> bool:
        return self.dataset.samples[0].has_truth

    @property
    def is_glare_free(self) -> bool:
        return not (self.has_layers or self.spots)


def open_truth(folder: Path, split: Split) -> Truth:
    truth = Truth(open_dataset(folder, split, needs_truth=False))
    dataset, table = truth.dataset, truth.dataset.folder / SPOTS_FILE
    if table.is_file():
        spots = _spots_by_sample(table, dataset)
        scored = tuple(sample for sample in dataset.samples if sample.has_truth or sample.name in spots)
        return Truth(replace(dataset, samples=scored), spots)
    # A truth under another name must not turn a set with glare into one without.
    if truth.is_glare_free and (strangers := sorted(filter(_may_be_truth, dataset.folder.iterdir()))):
        raise DataError(
            f"{dataset.folder}: has {strangers[0].name} beside input/, but no pictures in diffuse/ or mask/ "
            f"and no {SPOTS_FILE}; if there is no glare in them, give input/ itself and --glare-free"
        )
    return truth


def open_glare_free(folder: Path) -> Truth:
    return Truth(open_pictures(folder / "input" if (folder / "input").is_dir() else folder))


def _may_be_truth(path: Path) -> bool:
    if is_hidden(path) or path.name == "input":
        return False
    if path.is_dir():
        return path.name in ("diffuse", "mask") or any(walk_images(path))
    return path.suffix.lower() == ".csv"


def _spots_by_sample(table: Path, dataset: DataSet) -> dict[str, list[Spot]]:
    """A row may name its picture with the suffix or without."""
    names = {sample.name + sample.input.suffix: sample.name for sample in dataset.samples}
    names |= {sample.name: sample.name for sample in dataset.samples}
    listed = read_spots(table, "name")
    if not listed:
        raise DataError(f"{table}: holds no spots")
    spots: dict[str, list[Spot]] = {}
    strangers = []
    for written, found in listed.items():
        if any(spot.height < 1 for spot in found):
            raise DataError(f"{table}: a spot of {written} has a height under 1")
        if name := names.get(written.replace("\\", "/")):
            spots.setdefault(name, []).extend(found)
        else:
            strangers.append(written)
    if strangers:
        raise DataError.listing(f"{table}: names pictures that are not in the data set", strangers)
    return spots
