"""Wet tissue, as an endoscope sees it."""

from dataclasses import replace

import torch

from deglare.data.synthesis.filters import unit_slope
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.materials import (
    Stock,
    bumps,
    colours,
    patina,
)
from deglare.data.synthesis.shading import Surface


def wet_folds(stock: Stock, rng: Sampler) -> Surface:
    """Wet tissue or a heap of glossy things, lit from beside the lens."""
    feature = rng.log_uniform(30, 130)
    ridges = rng.noise(feature, smoothness=2.5, stretch=rng.log_uniform(1, 2))
    height = (ridges.square() + 0.01) ** 0.35
    tilt = (
        unit_slope(height) * rng.uniform(0.1, 0.4)
        + unit_slope(ridges) * 0.1
        + bumps(rng) * rng.log_uniform(0.025, 0.14)
    )

    green = rng.log_uniform(0.12, 0.65)
    flesh = torch.cat([torch.ones_like(green), green, green * rng.log_uniform(0.65, 1.5)], 1)
    colour = rng.either(0.7, flesh * rng.uniform(0.25, 1), colours(rng, 1, white=0)[..., 0, :, :])
    # Raising a colour to a power moves it between pale and deep, as the thickness of tissue does.
    depth = (
        1
        + rng.noise(40, smoothness=0.9) * rng.uniform(0.03, 0.25)
        + torch.tanh(ridges * 8) * rng.uniform(0, 0.4)
    )
    vessels = (1 - rng.noise(rng.log_uniform(15, 60), smoothness=1.5).abs() * rng.log_uniform(6, 25)).relu()
    albedo = colour.clamp(0.01, 0.97) ** (depth + vessels * rng.uniform(-0.4, 1).relu()).clamp_min(0.25)
    texture, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.4, 1.2), matte_weight=8)
    albedo = albedo * ((texture + 0.05) / (texture.mean((2, 3), keepdim=True) + 0.05)) ** rng.uniform(0, 0.3)
    shadow = 1 - rng.uniform(0.1, 0.85) * (1 - height / 0.6).relu()
    return Surface(
        albedo=(albedo * shadow).clamp_max(1),
        tilt=tilt,
        gloss=patina(rng) * shadow * rng.log_uniform(0.4, 1.5),
        roughness=rng.log_uniform(0.025, 0.09),
        loss_weight=torch.ones_like(loss_weight),
        headlight=True,
    )


def pale_tissue(stock: Stock, rng: Sampler) -> Surface:
    """Tissue close to the lamp: pale, and burnt out in whole patches."""
    surface = wet_folds(stock, rng)
    return replace(
        surface,
        albedo=surface.albedo ** rng.uniform(0.4, 1),
        tilt=surface.tilt * rng.uniform(0.5, 1.3),
        gloss=surface.gloss * rng.log_uniform(1, 4),
    )


def lamp_lit_tissue(stock: Stock, rng: Sampler) -> Surface:
    """Tissue that is brightest where it is nearest the lamp. Only the glints on that are glare."""
    surface = wet_folds(stock, rng)
    nearness = (rng.noise(rng.log_uniform(40, 150), smoothness=3) * rng.uniform(0.3, 0.8)).exp()
    nearness = nearness / nearness.amax((2, 3), keepdim=True)
    albedo = surface.albedo ** rng.uniform(0.4, 1)
    albedo = albedo / albedo.amax((1, 2, 3), keepdim=True) * nearness * rng.uniform(0.8, 1.6)
    return replace(surface, albedo=albedo, roughness=rng.log_uniform(0.02, 0.05))
