"""Seeded random numbers and random fields for a batch of square pictures."""

import math

import numpy as np
import torch
from torch import Tensor


def seeded(rng: np.random.Generator, device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


class Sampler:
    """Draws for `count` pictures at once. Every result broadcasts against count x C x size x size."""

    def __init__(self, count: int, size: int, generator: torch.Generator) -> None:
        self.count, self.size, self.generator = count, size, generator
        self.device = generator.device
        axis = torch.linspace(-1, 1, size, device=self.device)
        self.x, self.y = axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)

    def uniform(self, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
        draw = torch.rand(self.count, channels, 1, 1, generator=self.generator, device=self.device)
        return low + (high - low) * draw

    def log_uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), channels).exp()

    def chance(self, probability: float | Tensor, channels: int = 1) -> Tensor:
        """1 with the given probability, else 0."""
        return (self.uniform(channels=channels) < probability).float()

    def either(self, probability: float, chosen: Tensor | float, otherwise: Tensor | float) -> Tensor:
        return torch.where(self.uniform() < probability, chosen, otherwise)

    def pick(self, weights: Tensor) -> Tensor:
        """One index for each picture, from N shared weights or from count x N weights."""
        return torch.multinomial(weights.expand(self.count, -1), 1, generator=self.generator)[:, 0]

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, generator=self.generator, device=self.device)

    def turn(self, x: Tensor, y: Tensor, angle: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Rotate vectors by `angle`, or by a random one."""
        angle = self.uniform(0, math.tau) if angle is None else angle
        return angle.cos() * x + angle.sin() * y, angle.cos() * y - angle.sin() * x

    def noise(self, feature: Tensor | float, *, smoothness: float = 2, stretch: Tensor | float = 1) -> Tensor:
        """A field of zero mean and unit variance whose features are about `feature` pixels across.

        A `smoothness` under 1 gives fractal grain, and over 2 gentle hills. `stretch` draws the features
        out along a random direction.
        """
        along, across = self.turn(
            torch.fft.rfftfreq(self.size, device=self.device).view(1, 1, 1, -1),
            torch.fft.fftfreq(self.size, device=self.device).view(1, 1, -1, 1),
        )
        frequency = ((along * stretch).square() + across.square()) * (2 * feature) ** 2
        amplitude = (-smoothness * frequency.log1p()).exp()
        amplitude[..., 0, 0] = 0
        spectrum = torch.view_as_complex(self.normal(1, self.size, self.size // 2 + 1, 2)) * amplitude
        field: Tensor = torch.fft.irfft2(spectrum, s=(self.size, self.size))
        return field * field.square().mean((2, 3), keepdim=True).clamp_min(1e-30).rsqrt()

    def crop(
        self, pictures: Tensor, step: Tensor, squeeze: Tensor | float = 1, *, crisp: bool = False
    ) -> Tensor:
        """A randomly placed and turned view of each picture, `step` source pixels to one output pixel."""
        reach = step * self.size / pictures.shape[-1]
        angle = self.either(0.5, self.uniform(0, math.tau), self.uniform(-0.05, 0.05))
        x, y = self.turn(self.x * reach, self.y * reach, angle)
        centre = self.uniform(-1, 1, 2) * (1 - reach).abs()
        grid = (torch.cat([x * squeeze, y], 1) + centre).permute(0, 2, 3, 1)
        return torch.nn.functional.grid_sample(
            pictures, grid, "bicubic" if crisp else "bilinear", padding_mode="reflection", align_corners=False
        )
