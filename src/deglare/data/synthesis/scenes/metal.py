"""Metal, painted and bare."""

from dataclasses import replace

import torch

from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.materials import Stock, bumps, colours, markings, patina, scratches
from deglare.data.synthesis.scenes.objects import SOLIDS, Style, objects
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids


def flash_on_panel(stock: Stock, rng: Sampler) -> Surface:
    """Painted or bare sheet metal with rivets and seams, under a lamp that burns a patch out."""
    visible, relief = stack_solids(rng, SOLIDS, scale=0.25)
    texture, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.4, 1.2))
    paint = colours(rng, 1, white=0.7)[..., 0, :, :] * rng.uniform(0.4, 0.9)
    fittings = 1 - visible[:, :1]
    textured = rng.either(0.5, rng.uniform(0.1, 0.7), 0.04)
    return Surface(
        albedo=torch.lerp(paint, texture, textured) * (1 - fittings * rng.uniform(0, 0.7)),
        tilt=relief + bumps(rng) * rng.log_uniform(0.002, 0.04),
        gloss=patina(rng) ** 0.5 * rng.log_uniform(0.7, 2.5),
        roughness=rng.log_uniform(0.025, 0.13),
        loss_weight=torch.maximum(loss_weight, (textured < 0.3).float()),
        harsh_share=0,
        headlight=True,
    )


def dark_metal(stock: Stock, rng: Sampler) -> Surface:
    """Dark scratched and stamped metal on black, as an inspection camera sees it."""
    surface = objects(
        stock,
        rng,
        Style(
            glossy=0.9,
            metallic=0.9,
            white=0.1,
            black_backdrop=0.8,
            scale=1.2,
            sculpture=(0.003, 0.04),
            grain=(0.003, 0.04),
        ),
    )
    marks = 1 - markings(stock, rng) * rng.either(0.4, rng.uniform(0.3, 0.8), 0)
    return replace(
        surface, albedo=surface.albedo * marks * rng.log_uniform(0.15, 1), gloss=surface.gloss * marks
    )


def bare_metal(stock: Stock, rng: Sampler) -> Surface:
    """Scratched metal. Its threads and edges are seen by reflection alone, so a trace of that stays."""
    surface, marks = dark_metal(stock, rng), scratches(stock, rng)
    return replace(
        surface,
        albedo=surface.albedo * marks * rng.log_uniform(1, 3),
        gloss=surface.gloss * marks,
        kept=rng.log_uniform(0.02, 0.15),
    )


def scratched_steel(stock: Stock, rng: Sampler) -> Surface:
    """Rolled sheet in a line-scan camera. Its bright scratches and pits are defects, not glare."""
    grain = rng.noise(rng.log_uniform(1, 4), smoothness=0.7, stretch=rng.log_uniform(1, 8))
    ground = rng.log_uniform(0.02, 0.4) * (grain * rng.uniform(0.02, 0.2) + rng.noise(150) * 0.2).exp()
    lines = rng.noise(rng.log_uniform(2, 10), stretch=rng.log_uniform(4, 80)) - rng.uniform(1.3, 2.4)
    marks = (lines * rng.uniform(1, 4)).clamp(0, 1) * (1 + 0.3 * grain).relu()
    albedo = (ground * (1 + marks * rng.log_uniform(0.6, 10))).expand(-1, 3, -1, -1)
    flat = torch.zeros_like(albedo[:, :2])
    return Surface(
        albedo, flat, flat[:, :1], torch.ones_like(marks), torch.ones_like(marks), already_lit=True
    )
