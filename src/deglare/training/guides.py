"""Guides to train a restorer on: a detector's own maps or imitations of them, and users' rough masks."""

import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.data.synthesis.filters import blur, grow
from deglare.data.synthesis.sampler import Sampler
from deglare.networks.base import resized
from deglare.networks.gates import near_guide

STRIDE = 4
FORCED_SHARE = 0.2
LOWEST_THRESHOLD = 0.3
"""A restorer learns wherever a detector with this threshold would let it act."""


def with_guides(pairs: Pairs, detected: Tensor | None, generator: torch.Generator) -> Pairs:
    """`pairs` with a guide as their features, and with little loss weight away from it.

    `detected` is a detector's N x 1 x H x W probability. Without one, it is imitated from the truth.
    """
    count, _, size, _ = pairs.packed.shape
    rng = Sampler(count, size // STRIDE, generator)
    glare = torch.maximum(pairs.specular.mean(1, keepdim=True), pairs.mask * 0.15)
    cells = functional.max_pool2d(glare, STRIDE)
    probability = resized(_imitated(rng, cells, pairs.image), size, size) if detected is None else detected
    # A detector makes fewer mistakes on its training pictures than in use.
    probability = torch.maximum(probability, resized(_wide_mistakes(rng, cells, pairs.image), size, size))

    brushed = blur((cells > rng.uniform(0.05, 0.13)).float(), rng.log_uniform(0.4, 2.5))
    is_forced = rng.chance(FORCED_SHARE)
    force = (resized(brushed, size, size) > rng.uniform(0.08, 0.3)) * is_forced
    guide = torch.cat([torch.maximum(probability * (1 - is_forced * rng.chance(0.5)), force), force], 1)
    weights = pairs.packed[:, -2:] * (0.05 + 0.95 * near_guide(guide, LOWEST_THRESHOLD))
    return Pairs(torch.cat([pairs.packed[:, :-2], weights.round().byte()], 1), guide.half())


def _imitated(rng: Sampler, glare: Tensor, image: Tensor) -> Tensor:
    """A map that spills over nearby surface, misses faint rims, and falls for some bright things."""
    found = grow((glare > rng.log_uniform(0.025, 0.1)).float(), 3)
    near = blur(found, rng.log_uniform(0.4, 1.5))
    spill = (blur(found, rng.log_uniform(2, 10)) * 4).clamp_max(1) * rng.either(0.5, rng.uniform(0.4, 1), 0)
    white = functional.max_pool2d(image.amin(1, keepdim=True), STRIDE)
    bright = ((white - blur(white, 4.0)) * 7).clamp(0, 1) * (rng.noise(12) + rng.uniform(-1, 0.7)).clamp(0, 1)
    mistaken = blur(grow(bright, 3), 0.8) * rng.uniform(0.4, 0.85)
    evidence = torch.maximum(torch.maximum(near, spill), mistaken)
    return torch.sigmoid(evidence * rng.uniform(5.5, 9.5) - 4.5 + rng.noise(6) * rng.uniform(0.2, 1))


def _wide_mistakes(rng: Sampler, glare: Tensor, image: Tensor) -> Tensor:
    """Whole lit surfaces taken for a veil, above all in pictures that have no glare."""
    light = blur(functional.avg_pool2d(image.mean(1, keepdim=True), STRIDE), rng.log_uniform(0.5, 3))
    light = light / (light.amax((2, 3), keepdim=True) + 0.02)
    blobs = torch.sigmoid(8 * (light - rng.uniform(0.3, 0.8)) + 2 * rng.noise(25))
    is_clean = glare.amax((2, 3), keepdim=True) < 0.05
    return blobs * rng.uniform(0.45, 0.9) * rng.chance(0.05 + 0.45 * is_clean)
