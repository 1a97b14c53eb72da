"""The batch of each step, as a pure function of the step, so that a resumed run needs no random state."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from deglare.data.layouts import DataSet, find_dataset, open_dataset
from deglare.data.pairs import Pairs
from deglare.data.samples import Sample
from deglare.data.synthesis.filters import grow
from deglare.data.synthesis.synthesizer import Synthesizer
from deglare.errors import DataError, DeglareError, OptionError
from deglare.networks.base import Network
from deglare.training.recipes import Recipe

SAMPLE_PAIRS = 32
CACHE_BYTES = 6 * 2**30
VARIATION = 0.15


@dataclass(frozen=True)
class Sources:
    data: Path | None = None
    """A data set, or photos to synthesize over."""
    pairs: Sequence[Path] = ()
    """Data sets to mix into the synthesized pairs."""
    validation: Path | None = None


class Batches(Protocol):
    steps: int
    fingerprint: str
    """Tells one run's data from another's, without naming any file."""
    description: str

    def at(self, step: int) -> Pairs: ...

    def samples(self) -> Pairs:
        """The same few pairs at every call, to watch the training on."""


def open_batches(
    recipe: Recipe, sources: Sources, network: Network, device: torch.device, process: int, processes: int
) -> Batches:
    """Pairs from the data set at `data` or, if it is only photos and the recipe allows, synthesized ones."""
    data = sources.data
    if recipe.synthesizes and not (data and find_dataset(data, "train")):
        return SynthesizedBatches(sources, recipe, network, device, process)
    if sources.pairs:
        raise OptionError(
            "--pairs are mixed into synthesized pairs: give photos as --data, to a recipe such as fast"
        )
    if data is None:
        raise OptionError(f"recipe {recipe.name!r} needs a data set of pairs: give --data")
    return DataSetBatches(open_dataset(data, "train"), recipe, device, process, processes)


class SynthesizedBatches:
    """Draws a pool of pairs, shows it `reuse` times in new orders and orientations, then replaces it."""

    def __init__(
        self, sources: Sources, recipe: Recipe, network: Network, device: torch.device, process: int
    ) -> None:
        photos, sets = sources.data, [open_dataset(folder, "train") for folder in sources.pairs]
        self._synthesizer = Synthesizer(photos, recipe.crop_size, device, recipe.mix, sets)
        self._recipe, self._network, self._process = recipe, network, process
        self._pool: tuple[int, Pairs] | None = None
        if recipe.unit == "epochs":
            raise OptionError("synthesized pairs never end, so give --steps and not --epochs")
        bank = self._synthesizer.scenes.photos
        self.steps, self.fingerprint = recipe.length, bank.fingerprint()
        self.description = "pairs synthesized " + (
            f"over {len(bank.pixels)} photos"
            if photos
            else "without --data, so the model will damage real photos"
        )
        if recorded := self._synthesizer.recorded:
            self.fingerprint += f"+{recorded.fingerprint()}"
            self.description += f", and {len(recorded.pixels)} given pairs"

    def at(self, step: int) -> Pairs:
        recipe = self._recipe
        sweep, position = divmod(step, recipe.pool)
        number, showing = divmod(sweep, recipe.reuse)
        count = recipe.pool * recipe.batch_size
        if self._pool is None or self._pool[0] != number:
            self._pool = number, self._draw(count, number)
        order = np.random.default_rng([recipe.seed, sweep]).permutation(count).reshape(recipe.pool, -1)

        def shown(maps: Tensor) -> Tensor:
            turned = maps[order[position]].rot90(showing, (2, 3))
            return (turned.flip(3) if (showing // 4 + position) % 2 else turned).contiguous()

        pool = self._pool[1]
        return Pairs(shown(pool.packed), None if pool.hints is None else shown(pool.hints))

    def _draw(self, count: int, number: int) -> Pairs:
        packed = self._synthesizer.draw(count, self._recipe.seed, self._process, number).packed
        hints = (self._network.hints(Pairs(part).image) for part in packed.split(2 * self._recipe.batch_size))
        found = [maps for maps in hints if maps is not None]
        return Pairs(packed, torch.cat(found) if found else None)

    def samples(self) -> Pairs:
        # No pool's seed has four numbers, so these pairs are held out.
        return self._synthesizer.draw(SAMPLE_PAIRS, 0, 0, 0, 1)


class DataSetBatches:
    """Each epoch shows one random crop of every pair, shared out among the processes."""

    def __init__(
        self, dataset: DataSet, recipe: Recipe, device: torch.device, process: int, processes: int
    ) -> None:
        self._dataset, self._recipe, self._device = dataset, recipe, device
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

    def samples(self) -> Pairs:
        return Pairs(torch.stack([self._crop(draw) for draw in range(8)]).to(self._device))

    def _read_all(self) -> int:
        """Name every bad pair now, not hours into the run. Returns a checksum of the pixels."""
        problems, checksum, cached = [], 0, 0
        samples = self._dataset.samples
        count = len(samples)
        with ThreadPoolExecutor(4) as pool:
            for first in range(0, count, 4):
                numbers = range(first, min(first + 4, count))
                for number, reading in [
                    (number, pool.submit(pack_sample, samples[number])) for number in numbers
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
        packed = self._cache[number] if number in self._cache else pack_sample(self._dataset.samples[number])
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


def pack_sample(sample: Sample) -> Tensor:
    """One pair at its own size, as `Pairs` packs it."""
    layers = sample.load()
    image, mask = torch.from_numpy(layers.image), torch.from_numpy(layers.mask)[None, None].float()
    whole = torch.ones_like(mask)
    if layers.diffuse is None or layers.specular is None:
        diffuse, specular, trust = image, torch.zeros_like(image), 1 - grow(mask, 31)
    else:
        diffuse, specular, trust = (
            torch.from_numpy(layers.diffuse),
            torch.from_numpy(layers.specular),
            whole,
        )
    colours = (layer.expand(1, 3, -1, -1) for layer in (image, diffuse, specular))
    return Pairs.pack(*colours, mask=mask, mask_trust=whole, trust=trust).packed[0]
