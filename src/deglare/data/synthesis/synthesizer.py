"""Endless training pairs, drawn on the training device and fixed by a seed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.corpus import Corpus
from deglare.data.masks import derive_mask
from deglare.data.pairs import Pairs
from deglare.data.synthesis.camera import BLOCK, photograph
from deglare.data.synthesis.filters import blur, grow
from deglare.data.synthesis.markings import draw_sheets
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.recorded import PairBank
from deglare.data.synthesis.sampler import Sampler, seeded
from deglare.data.synthesis.scenes.materials import Stock
from deglare.data.synthesis.scenes.table import SCENES, Scene
from deglare.data.synthesis.shading import Lit, shade
from deglare.errors import OptionError

CPU_PIXELS = 150_000
"""Drawn at once on a CPU, few enough to stay in its cache."""


class Synthesizer:
    """Draws pairs over procedural objects and a corpus's photos, and restages its pairs."""

    def __init__(self, corpus: Corpus, size: int, device: torch.device) -> None:
        if size % BLOCK or not 32 <= size <= 1024:
            raise OptionError(f"the picture size must be a multiple of {BLOCK} from 32 to 1024, not {size}")
        pairs = [dataset for dataset in corpus.sets if dataset.samples[0].diffuse]
        self.recorded = PairBank.load(pairs, device) if pairs else None
        bank = PhotoBank.load(corpus.photos, device) if corpus.photos else PhotoBank.abstract(device)
        self.stock = Stock(bank, draw_sheets().to(device))
        self.scenes = tuple(scene for scene in SCENES if pairs or not scene.recorded)
        self.size, self.device = size, device

    def draw(self, count: int, *seed: int) -> Pairs:
        """`count` pairs in random order. The same seed numbers give the same pairs on the same device."""
        rng = np.random.default_rng(seed)
        generator = seeded(rng, self.device)
        chunk = 1 + CPU_PIXELS // self.size**2 if self.device.type == "cpu" else count
        shares = np.array([scene.share for scene in self.scenes])
        parts = [
            self._draw_scene(scene, Sampler(min(chunk, total - done), self.size, generator))
            for scene, total in zip(self.scenes, rng.multinomial(count, shares / shares.sum()), strict=True)
            for done in range(0, total, chunk)
        ]
        return Pairs(torch.cat([part.packed for part in parts])[rng.permutation(count)])

    def light(self, scene: Scene, rng: Sampler) -> Lit:
        draw: Callable[..., Any] = scene.draw
        if scene.recorded:
            restaged: Lit = draw(self.recorded, rng, self.stock.photos)
            return restaged
        return shade(rng, draw(self.stock, rng))

    def _draw_scene(self, scene: Scene, rng: Sampler) -> Pairs:
        lit = self.light(scene, rng)
        image, diffuse = photograph(
            rng,
            lit.diffuse,
            lit.specular,
            gray_share=scene.gray_share,
            linear_share=scene.linear_share,
            developed=lit.developed,
        )
        # Scans, endoscopes and letterboxed video have a black frame.
        frame = 1 - rng.either(0.06, rng.uniform(0.02, 0.12), 0)
        inside = torch.maximum(rng.x.abs(), rng.y.abs()) <= frame + 1e-4
        image, diffuse = image * inside, torch.minimum(image, diffuse) * inside
        glare, surface = (image - diffuse).mean(1, keepdim=True), diffuse.mean(1, keepdim=True)
        # Under strong rendered glare, whatever the photo held no longer matters.
        weight = torch.where(glare > 0.1, 1, lit.loss_weight.clamp(0, 1))
        mask = _highlights(glare, surface)
        return Pairs.pack(image, diffuse, image - diffuse, mask=mask, mask_weight=weight, loss_weight=weight)


def _highlights(glare: Tensor, surface: Tensor) -> Tensor:
    """`derive_mask`, with the top of each dim highlight and the pixels beside each sharp glint.

    Nothing is removed away from the mask, so every visible highlight needs a core in it.
    """
    peak = functional.interpolate(grow(functional.max_pool2d(glare, 8), 7), scale_factor=8.0, mode="bilinear")
    cores = glare > torch.maximum(0.75 * peak, (0.04 + 0.25 * surface).clamp_max(0.11))
    sharp = (glare - blur(glare, 2.6) > 0.15).float()
    across, down = (functional.max_pool2d(sharp, (1 + 2 * y, 3 - 2 * y), 1, (y, 1 - y)) for y in (0, 1))
    mask: Tensor = derive_mask(glare, surface) | cores | (across + down > 0)
    return mask
