"""Batches of synthesized pairs, with guides and crops of labelled photos if the recipe asks for them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from deglare.data.corpus import Corpus
from deglare.data.pairs import Pairs
from deglare.data.synthesis.sampler import seeded
from deglare.data.synthesis.synthesizer import Synthesizer
from deglare.networks.base import Network
from deglare.training.guides import with_guides
from deglare.training.labelled_crops import LabelledCrops
from deglare.training.monitor import Report, report_on
from deglare.training.recipe import Recipe

SAMPLE_PAIRS = 64
LABELLED_SHARE = 0.25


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
