"""The batch of each step, as a pure function of the step, so that a resumed run needs no random state."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from deglare.data.corpus import Corpus
from deglare.data.labels import is_corpus
from deglare.data.layouts import find_dataset, open_dataset
from deglare.errors import OptionError
from deglare.networks.base import Detector, Network
from deglare.networks.dino_detector import DinoDetector
from deglare.networks.storage import load_network
from deglare.training.dataset_batches import DataSetBatches
from deglare.training.detector_batches import DetectorBatches, Teacher
from deglare.training.feature_cache import FeatureCache
from deglare.training.monitor import Report
from deglare.training.recipe import Recipe
from deglare.training.synthesized_batches import SynthesizedBatches
from deglare.weights.catalog import RUN_WEIGHTS


@dataclass(frozen=True)
class Sources:
    data: Path | None = None
    """A data set, or photos to synthesize over, perhaps beside labels/ and pairs/."""
    pairs: Sequence[Path] = ()
    """Data sets to mix into the synthesized pairs."""
    validation: Path | None = None


class Batches(Protocol):
    steps: int
    fingerprint: str
    """Tells one run's data from another's, without naming any file."""
    description: str

    def at(self, step: int) -> Any:
        """What the objective takes: `Pairs`, or a `MapBatch` for a detector."""

    def report(self, network: Network) -> Report:
        """Scores on the same few pictures at every call, to watch the training by."""


def open_batches(
    recipe: Recipe,
    sources: Sources,
    network: Network,
    folder: Path,
    teacher_run: Path | None,
    device: torch.device,
    process: int,
    processes: int,
) -> Batches:
    """Pairs from the data set in `sources` or, if the recipe allows, what can be made from all of them."""
    data, is_detector = sources.data, isinstance(network, Detector)
    if (
        is_detector
        or recipe.guides
        or (recipe.synthesizes and (not data or is_corpus(data) or not find_dataset(data, "train")))
    ):
        if recipe.unit == "epochs":
            raise OptionError("synthesized pairs never end, so give --steps and not --epochs")
        corpus = Corpus.open(data, sources.pairs)
        if not is_detector:
            return SynthesizedBatches(corpus, recipe, network, device, process)
        cache = FeatureCache(folder, network, device) if isinstance(network, DinoDetector) else None
        teacher = None
        if teacher_run:
            taught = load_network(teacher_run / RUN_WEIGHTS)[0].to(device)
            teacher = Teacher(taught, FeatureCache(teacher_run, taught, device))
        return DetectorBatches(corpus, recipe, network, device, process, cache, teacher)
    if sources.pairs:
        raise OptionError(
            "--pairs are mixed into synthesized pairs: give photos as --data, to a recipe such as fast"
        )
    if data is None:
        raise OptionError(f"recipe {recipe.name!r} needs a data set of pairs: give --data")
    shrink = network.input_spec.guided
    return DataSetBatches(open_dataset(data, "train"), recipe, device, process, processes, shrink=shrink)
