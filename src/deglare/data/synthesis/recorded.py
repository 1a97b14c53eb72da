"""Pairs that were shot or path-traced, staged anew so that a few hundred go a long way."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.layouts import DataSet
from deglare.data.samples import Sample
from deglare.data.synthesis.filters import blur
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.shading import Lit

SIDE = 192
MAX_PAIRS = 3000
"""Of each set: 660 MB."""


@dataclass(frozen=True)
class PairBank:
    pixels: Tensor
    """N x 6 x SIDE x SIDE, uint8: the picture, then its truth."""
    weights: Tensor
    """N. Each set weighs the same, and within it the pairs with more glare weigh more."""

    @classmethod
    def load(cls, sets: Sequence[DataSet], device: torch.device) -> Self:
        squares, weights = [], []
        for dataset in sets:
            with ThreadPoolExecutor(4) as pool:
                chosen = dataset.samples[:: -(-len(dataset.samples) // MAX_PAIRS)]
                squares += (found := list(pool.map(_square, chosen)))
            glare = torch.stack(
                [(square[:3].float() - square[3:]).square().mean().sqrt() for square in found]
            )
            weights.append(functional.normalize(glare.clamp(2, 10), p=1, dim=0))
        return cls(torch.stack(squares).to(device), torch.cat(weights).to(device))

    def fingerprint(self) -> str:
        return f"{len(self.pixels)}:{zlib.crc32(self.pixels[..., ::32, ::32].cpu().numpy().tobytes()):08x}"

    def restaged(self, rng: Sampler, photos: PhotoBank) -> Lit:
        """In other colours, with weaker or stronger glare, and sometimes with print or grain."""
        diffuse, specular = self._layers(rng)
        order = rng.uniform(channels=3).argsort(1).expand_as(diffuse)
        diffuse = rng.either(0.5, diffuse.gather(1, order), diffuse) * rng.uniform(0.75, 1.2, 3)
        texture, _ = photos.sample(rng, rng.log_uniform(0.4, 1.4), matte_weight=30)
        texture = (texture + 0.03) / (texture.mean((2, 3), keepdim=True) + 0.03)
        texture = texture.clamp_max(2) ** rng.either(0.3, rng.uniform(0.1, 0.6), 0)
        gain = (rng.uniform(0.3, 0.8) / (diffuse.amax((1, 2, 3), keepdim=True) + 1e-3)).clamp(1, 4)
        specular = specular * rng.log_uniform(0.6, 2.5) * rng.chance(0.92)
        return Lit.of(
            diffuse * texture * gain, specular * gain, torch.ones_like(diffuse[:, :1]), developed=True
        )

    def transplanted(self, rng: Sampler, photos: PhotoBank) -> Lit:
        """The glare alone, laid over another photo as over a varnished print."""
        _, specular = self._layers(rng)
        photo, loss_weight = photos.sample(rng, rng.log_uniform(0.45, 1.3), matte_weight=3, crisp=True)
        specular = specular.mean(1, keepdim=True) * rng.uniform(0.9, 1.1, 3)
        gain = (rng.log_uniform(0.25, 2.5) / (specular.amax((1, 2, 3), keepdim=True) + 1e-3)).clamp_max(4)
        return Lit.of(photo * rng.uniform(0.3, 0.9), specular * gain, loss_weight, developed=True)

    def _layers(self, rng: Sampler) -> tuple[Tensor, Tensor]:
        crops = rng.crop(self.pixels[rng.pick(self.weights)].float(), rng.log_uniform(0.7, 1.5), crisp=True)
        image, diffuse = ((crops / 255).clamp(0, 1) ** 2.2).split(3, 1)
        specular = (image - diffuse).relu()
        # Clipping cut the peaks off. Without them, a darker exposure would show flat gray cores.
        peaks = blur((image.amin(1, keepdim=True) > 0.95).float(), 1.2).square() * 2
        return torch.minimum(image, diffuse), specular * (1 + peaks)


def _square(sample: Sample) -> Tensor:
    layers = sample.load()
    assert layers.diffuse is not None
    pair = torch.cat([torch.from_numpy(layer).expand(3, -1, -1) for layer in (layers.image, layers.diffuse)])
    side = min(pair.shape[1:])
    top, left = ((length - side) // 2 for length in pair.shape[1:])
    square = pair[None, :, top : top + side, left : left + side]
    return (functional.interpolate(square, SIDE, mode="bilinear", antialias=True)[0] * 255).round().byte()
