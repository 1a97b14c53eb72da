"""What scenes are made of: colours, relief, wear, lettering and photos."""

from dataclasses import dataclass

import torch
from torch import Tensor

from deglare.data.synthesis.filters import unit_slope
from deglare.data.synthesis.photos import PhotoBank
from deglare.data.synthesis.sampler import Sampler


@dataclass(frozen=True)
class Stock:
    photos: PhotoBank
    sheets: Tensor
    """N x 1 x side x side: lettering and patterns, as ink coverage."""


def markings(stock: Stock, rng: Sampler) -> Tensor:
    chosen = rng.pick(torch.ones(len(stock.sheets), device=rng.device))
    return rng.crop(stock.sheets[chosen], rng.log_uniform(0.55, 1.8), rng.log_uniform(0.8, 1.5))


def printed_photo(stock: Stock, rng: Sampler, matte_weight: float) -> tuple[Tensor, Tensor]:
    photo, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.65, 1.5), matte_weight, crisp=True)
    caption = markings(stock, rng) * rng.chance(0.18) * (rng.y > rng.uniform(-1.5, 0.5))
    return torch.lerp(photo, rng.uniform(0.4, 1.7), caption), torch.maximum(loss_weight, caption)


def scratches(stock: Stock, rng: Sampler) -> Tensor:
    """A factor that is 1 but for thin dark lines or stamped letters."""
    field = rng.noise(rng.log_uniform(40, 160), smoothness=3, stretch=rng.log_uniform(1, 6))
    steepness = torch.hypot(*torch.gradient(field, dim=(2, 3))) + 1e-6
    lines = (rng.uniform(0.8, 2) - field.abs() / steepness).clamp(0, 1)
    lines = lines * (rng.noise(50) * 4 + 1).clamp(0, 1)
    depth = rng.either(0.6, rng.uniform(0.25, 0.85), 0)
    return 1 - rng.either(0.7, lines, markings(stock, rng)) * depth


def colours(rng: Sampler, layers: int, white: float) -> Tensor:
    """count x 3 x layers x 1 x 1 albedos: vivid, muted, gray or, with chance `white`, near white."""
    hue = rng.uniform(0.02, 1, 3 * layers).unflatten(1, (3, layers))
    hue = (hue / hue.amax(1, keepdim=True)) ** rng.log_uniform(0.5, 6, layers)[:, None]
    # Wood, skin, food and most paint are warm.
    hue = torch.lerp(hue, hue.sort(1, descending=True).values, rng.chance(0.35, layers)[:, None])
    hue = hue ** (1 - 0.93 * rng.chance(0.2, layers))[:, None]
    colour = (0.01 + hue) * rng.uniform(0.13, 0.95, layers)[:, None].square()
    near_white = hue**0.04 * rng.uniform(0.55, 1, layers)[:, None]
    return torch.lerp(colour, near_white, rng.chance(white, layers)[:, None])


def bumps(rng: Sampler) -> Tensor:
    """Fine relief that breaks a highlight up: orange peel, ripples or brush marks."""
    stretch = rng.either(0.2, rng.log_uniform(4, 20), rng.log_uniform(1, 3))
    return unit_slope(rng.noise(rng.log_uniform(2, 14), stretch=stretch))


def patina(rng: Sampler) -> Tensor:
    """Uneven gloss, from dust, wear and fingerprints."""
    return (rng.noise(rng.log_uniform(1, 30), smoothness=0.7) * rng.uniform(0.03, 0.4)).exp()
