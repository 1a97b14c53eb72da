"""The batch of each step, as a pure function of the step, so that a resumed run needs no random state."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from deglare.data.corpus import Corpus
from deglare.data.labels import is_corpus
from deglare.data.layouts import DataSet, find_dataset, open_dataset
from deglare.data.pairs import Pairs
from deglare.data.samples import Sample
from deglare.data.synthesis.filters import grow
from deglare.data.synthesis.sampler import seeded
from deglare.data.synthesis.synthesizer import Synthesizer
from deglare.errors import DataError, DeglareError, OptionError
from deglare.networks.base import Detector, Network, resized
from deglare.networks.dino_detector import DinoDetector
from deglare.networks.storage import load_network
from deglare.training.detector_batches import DetectorBatches, Teacher
from deglare.training.feature_cache import FeatureCache
from deglare.training.guides import with_guides
from deglare.training.labelled_crops import LabelledCrops
from deglare.training.monitor import Report
from deglare.training.recipe import Recipe
from deglare.weights.catalog import RUN_WEIGHTS
from deglare.weights.header import view_size

SAMPLE_PAIRS = 64
LABELLED_SHARE = 0.2
CACHE_BYTES = 6 * 2**30
VARIATION = 0.15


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
        return DetectorBatches(corpus, recipe, device, process, cache, teacher)
    if sources.pairs:
        raise OptionError(
            "--pairs are mixed into synthesized pairs: give photos as --data, to a recipe such as fast"
        )
    if data is None:
        raise OptionError(f"recipe {recipe.name!r} needs a data set of pairs: give --data")
    shrink = network.input_spec.guided
    return DataSetBatches(open_dataset(data, "train"), recipe, device, process, processes, shrink=shrink)


@torch.no_grad()
def report_on(pairs: Pairs, network: Network) -> Report:
    """PSNR before and after, and rows of input, result, truth and probability."""
    pairs = pairs.with_channels(network.input_spec.channels)
    prediction = network(pairs.image, *([] if pairs.features is None else [pairs.features.float()]))
    diffuse, figures = torch.minimum(prediction.diffuse.clamp_min(0), pairs.image), {}
    for name, pictures in (("input", pairs.image), ("result", diffuse)):
        error = ((pictures - pairs.diffuse) * pairs.loss_weight).square().mean((1, 2, 3)).clamp_min(1e-5)
        figures[f"sample_psnr/{name}"] = -10 * error.log10().mean().item()
    rows = (pairs.image, diffuse, pairs.diffuse, prediction.mask_logit.sigmoid().expand_as(diffuse))
    return Report(figures, torch.cat([torch.cat(list(row[:8]), 2) for row in rows], 1))


class SynthesizedBatches:
    """Draws a pool of pairs, shows it `reuse` times in new orders and orientations, then replaces it."""

    def __init__(
        self, corpus: Corpus, recipe: Recipe, network: Network, device: torch.device, process: int
    ) -> None:
        self._synthesizer = Synthesizer(corpus, recipe.crop_size, device)
        self._labelled = LabelledCrops(corpus, recipe.crop_size)
        self._recipe, self._network, self._device, self._process = recipe, network, device, process
        self._pool: tuple[int, Pairs] | None = None
        bank = self._synthesizer.stock.photos
        self.steps, self.fingerprint = recipe.length, bank.fingerprint()
        self.description = "pairs synthesized " + (
            f"over {len(bank.pixels)} photos"
            if corpus.photos
            else "without photos, so the model will damage real ones"
        )
        if recorded := self._synthesizer.recorded:
            self.fingerprint += f"+{recorded.fingerprint()}"
            self.description += f", and {len(recorded.pixels)} given pairs"

    def at(self, step: int) -> Pairs:
        # A short run needs no large pool.
        recipe = replace(self._recipe, pool=min(self._recipe.pool, self.steps))
        sweep, position = divmod(step, recipe.pool)
        number, showing = divmod(sweep, recipe.reuse)
        count = recipe.pool * recipe.batch_size
        if self._pool is None or self._pool[0] != number:
            self._pool = number, self._draw(count, recipe.seed, self._process, number)
        order = np.random.default_rng([recipe.seed, sweep]).permutation(count).reshape(recipe.pool, -1)

        def shown(maps: Tensor) -> Tensor:
            turned = maps[order[position]].rot90(showing, (2, 3))
            return (turned.flip(3) if (showing // 4 + position) % 2 else turned).contiguous()

        pool = self._pool[1]
        return Pairs(shown(pool.packed), None if pool.features is None else shown(pool.features).float())

    def _draw(self, count: int, *seed: int) -> Pairs:
        recipe, rng = self._recipe, np.random.default_rng([*seed, 1])
        real = round(count * LABELLED_SHARE) if recipe.guides and self._labelled.loaders else 0
        packed = self._synthesizer.draw(count - real, *seed).packed
        if real:
            packed = torch.cat([packed, self._labelled.draw(real, rng).to(self._device)])
        parts = [
            Pairs(part, self._network.features(Pairs(part).image)) for part in packed.split(recipe.batch_size)
        ]
        if recipe.guides:
            parts = [with_guides(part, part.features, seeded(rng, self._device)) for part in parts]
        features = [part.features for part in parts if part.features is not None]
        return Pairs(torch.cat([part.packed for part in parts]), torch.cat(features) if features else None)

    @cached_property
    def _samples(self) -> Pairs:
        # No pool's seed has four numbers, so the synthesized ones are held out.
        return self._draw(min(SAMPLE_PAIRS, 8 * self._recipe.batch_size), 0, 0, 0, 1)

    def report(self, network: Network) -> Report:
        return report_on(self._samples, network)


class DataSetBatches:
    """Each epoch shows one random crop of every pair, shared out among the processes."""

    def __init__(
        self,
        dataset: DataSet,
        recipe: Recipe,
        device: torch.device,
        process: int,
        processes: int,
        *,
        shrink: bool = False,
    ) -> None:
        self._dataset, self._recipe, self._device, self._shrink = dataset, recipe, device, shrink
        self._process, self._processes = process, processes
        self._cache: dict[int, Tensor] = {}
        count = len(dataset.samples)
        epoch_steps = -(-recipe.length * count // (recipe.batch_size * processes))
        self.steps = recipe.length if recipe.unit == "steps" else epoch_steps
        self.fingerprint = f"{count}:{self._read_all():08x}"
        self.description = f"{count} pairs in the {dataset.layout} layout"

    def at(self, step: int) -> Pairs:
        size = self._recipe.batch_size
        first = (step * self._processes + self._process) * size
        return Pairs(torch.stack([self._crop(draw) for draw in range(first, first + size)]).to(self._device))

    def report(self, network: Network) -> Report:
        return report_on(
            Pairs(torch.stack([self._crop(draw) for draw in range(8)]).to(self._device)), network
        )

    def _read_all(self) -> int:
        """Name every bad pair now, not hours into the run. Returns a checksum of the pixels."""
        problems, checksum, cached = [], 0, 0
        samples = self._dataset.samples
        count = len(samples)
        with ThreadPoolExecutor(4) as pool:
            for first in range(0, count, 4):
                numbers = range(first, min(first + 4, count))
                for number, reading in [
                    (number, pool.submit(pack_sample, samples[number], self._shrink)) for number in numbers
                ]:
                    try:
                        packed = reading.result()
                    except DeglareError as error:
                        problems.append(str(error))
                        continue
                    checksum = zlib.crc32(packed[:, ::16, ::16].numpy().tobytes(), checksum)
                    cached += packed.numel()
                    if cached < CACHE_BYTES:
                        self._cache[number] = packed
        if problems:
            raise DataError.listing("unusable pairs", problems)
        return checksum

    def _crop(self, draw: int) -> Tensor:
        recipe, count = self._recipe, len(self._dataset.samples)
        epoch, position = divmod(draw, count)
        number = int(np.random.default_rng([recipe.seed, epoch]).permutation(count)[position])
        packed = (
            self._cache[number]
            if number in self._cache
            else pack_sample(self._dataset.samples[number], self._shrink)
        )
        rng = np.random.default_rng([recipe.seed, epoch, position, 1])
        top, left = (int(rng.integers(max(side - recipe.crop_size, 0) + 1)) for side in packed.shape[1:])
        crop = packed[:, top : top + recipe.crop_size, left : left + recipe.crop_size].numpy()
        missing = [(0, 0), *((0, recipe.crop_size - side) for side in crop.shape[1:])]
        padded = torch.from_numpy(np.pad(crop, missing, mode="symmetric"))
        mirrored = padded.flip(2) if recipe.mirror and rng.random() < 0.5 else padded
        return varied(mirrored, rng) if recipe.vary else mirrored


def varied(packed: Tensor, rng: np.random.Generator) -> Tensor:
    """One packed pair after a random quarter turn, with a little more or less exposure and glare."""
    exposure, strength = np.exp(rng.uniform(-VARIATION, VARIATION, 2))
    image, diffuse, specular = (packed[:9] * exposure).chunk(3)
    colours = torch.cat([torch.lerp(diffuse, image, strength), diffuse, specular * strength])
    return torch.cat([colours.round().clamp(0, 255).byte(), packed[9:]]).rot90(int(rng.integers(4)), (1, 2))


def pack_sample(sample: Sample, shrink: bool = False) -> Tensor:
    """One pair as `Pairs` packs it: at its own size or, with `shrink`, as a `Remover` shrinks it."""
    layers = sample.load()
    image, mask = torch.from_numpy(layers.image), torch.from_numpy(layers.mask)[None, None].float()
    whole = torch.ones_like(mask)
    if layers.diffuse is None or layers.specular is None:
        diffuse, specular, loss_weight = image, torch.zeros_like(image), 1 - grow(mask, 31)
    else:
        diffuse, specular, loss_weight = (
            torch.from_numpy(layers.diffuse),
            torch.from_numpy(layers.specular),
            whole,
        )
    colours = (layer.expand(1, 3, -1, -1) for layer in (image, diffuse, specular))
    maps = [*colours, mask, whole, loss_weight]
    if shrink:
        maps = [resized(each, *view_size(*image.shape[1:]), antialias=True) for each in maps]
    return Pairs.pack(*maps[:3], mask=maps[3], mask_weight=maps[4], loss_weight=maps[5]).packed[0]
