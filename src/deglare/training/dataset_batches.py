"""Batches of crops from a data set of pairs."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from deglare.data.layouts import DataSet
from deglare.data.pairs import Pairs
from deglare.data.samples import Sample
from deglare.data.synthesis.filters import grow
from deglare.errors import DataError, DeglareError
from deglare.networks.base import Network, resized
from deglare.training.monitor import Report, report_on
from deglare.training.recipe import Recipe
from deglare.weights.header import view_size

CACHE_BYTES = 6 * 2**30
VARIATION = 0.15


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
