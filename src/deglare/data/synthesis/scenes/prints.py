"""Paper and packaging, whose print must survive."""

from dataclasses import replace

import torch

from deglare.data.synthesis.filters import blur, unit_slope
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.materials import Stock, bumps, colours, markings, patina, printed_photo
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids


def document(stock: Stock, rng: Sampler) -> Surface:
    """A creased sheet or label on a table. Most are matte paper; some are glossy, with white print."""
    u, v = rng.turn(rng.x - rng.uniform(-0.6, 0.6), rng.y - rng.uniform(-0.6, 0.6))
    margin = torch.minimum(rng.log_uniform(0.35, 2.5) - u.abs(), rng.log_uniform(0.5, 2.5) - v.abs())
    sheet = (margin * rng.size / 2).clamp(0, 1)
    is_label = rng.chance(0.65)
    white = rng.uniform(0.6, 1) * rng.uniform(0.9, 1, 3)
    paper = torch.lerp(
        white * rng.either(0.3, 2.2, 1), colours(rng, 1, white=0)[..., 0, :, :] * 0.6, is_label
    )
    ink = torch.lerp(
        rng.uniform(0.02, 0.25) * rng.uniform(0.6, 1, 3), white * rng.log_uniform(0.5, 2.2), is_label
    )
    page = torch.lerp(paper, ink, markings(stock, rng) * (margin > rng.uniform(0, 0.25)))
    table, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.3, 1.2), matte_weight=6)
    creases = unit_slope(rng.noise(rng.log_uniform(30, 150), stretch=rng.log_uniform(1, 4)).abs())
    return Surface(
        albedo=torch.lerp(table * rng.log_uniform(0.1, 1), page, sheet),
        tilt=creases * rng.log_uniform(0.01, 0.25) * sheet + rng.uniform(-0.2, 0.2, 2),
        gloss=sheet * is_label * rng.chance(0.5) * patina(rng) * 0.5,
        roughness=rng.log_uniform(0.02, 0.1),
        loss_weight=torch.maximum(loss_weight, sheet),
    )


def packet(stock: Stock, rng: Sampler) -> Surface:
    """Creased, often glossy wrapping whose thin print is only somewhat paler than its ground."""
    ground = colours(rng, 1, white=0.05)[..., 0, :, :] * rng.uniform(0.2, 0.8)
    pale = torch.lerp(ground, rng.uniform(0.75, 1, 3), rng.log_uniform(0.12, 1))
    albedo = torch.lerp(ground, pale, markings(stock, rng) ** rng.log_uniform(0.7, 2.5))
    visible, tilt = stack_solids(rng, 1, scale=2.5)
    table, loss_weight = stock.photos.sample(rng, rng.log_uniform(0.4, 1.2), matte_weight=6)
    sheet = 1 - visible[:, :1]
    creases = unit_slope(rng.noise(rng.log_uniform(25, 120), stretch=rng.log_uniform(1, 4)).abs())
    return Surface(
        albedo=torch.lerp(table * rng.log_uniform(0.01, 0.8), albedo, sheet),
        tilt=tilt * rng.uniform(0, 0.7) + creases * rng.log_uniform(0.02, 0.25) * sheet,
        gloss=sheet * rng.chance(0.65) * patina(rng) * rng.log_uniform(0.08, 0.7),
        roughness=rng.log_uniform(0.025, 0.12),
        loss_weight=torch.maximum(loss_weight, sheet),
    )


def sachet(stock: Stock, rng: Sampler) -> Surface:
    """Dim glossy foil with hairline lettering, which is paler than the sheen that crosses it."""
    surface = packet(stock, rng)
    ground = colours(rng, 1, white=0)[..., 0, :, :] * rng.uniform(0.15, 0.6)
    thin = (blur(markings(stock, rng), rng.uniform(0.5, 1.3)) - rng.uniform(0, 0.45)).relu()
    # A whole page is easy to tell from glare, and a lone word is not.
    words = (rng.noise(rng.log_uniform(30, 120), smoothness=3) - rng.uniform(-0.5, 0.7)) * 15
    ink = thin / (thin.amax((2, 3), keepdim=True) + 0.05) * words.clamp(0, 1)
    pale = torch.lerp(ground, rng.uniform(0.7, 1, 3), rng.log_uniform(0.15, 0.7))
    return replace(
        surface,
        albedo=torch.lerp(ground, pale, ink),
        gloss=patina(rng) * rng.log_uniform(0.03, 0.5),
        roughness=rng.log_uniform(0.04, 0.16),
        loss_weight=torch.ones_like(ink),
    )


def flash_on_print(stock: Stock, rng: Sampler) -> Surface:
    """A cover or a poster under a flash, whose wide veil leaves the print readable."""
    photo, loss_weight = printed_photo(stock, rng, matte_weight=1)
    ink = colours(rng, 1, white=0.3)[..., 0, :, :]
    swell = unit_slope(rng.noise(300, smoothness=3, stretch=rng.log_uniform(1, 3)))
    return Surface(
        albedo=torch.lerp(photo, ink, markings(stock, rng) * rng.chance(0.6)) * rng.uniform(0.35, 0.9),
        tilt=swell * rng.log_uniform(0.003, 0.05) + bumps(rng) * rng.log_uniform(0.0003, 0.01),
        gloss=rng.log_uniform(0.15, 1.2),
        roughness=rng.log_uniform(0.025, 0.11),
        loss_weight=loss_weight,
        already_lit=True,
        headlight=True,
    )


def lamp_lit_page(stock: Stock, rng: Sampler) -> Surface:
    """Matte print in a pool of light or beside a shadow. Unlike under a veil, its ink stays dark."""
    across, _ = rng.turn(rng.x, rng.y, rng.uniform(-0.3, 0.3) + rng.chance(0.3) * torch.pi / 2)
    phase = across * rng.log_uniform(20, 90)
    bars = (3 * (phase.sin() + (0.61 * phase).sin() + 0.7 * (1.43 * phase).sin())).clamp(0, 1)
    grain = (rng.noise(rng.log_uniform(1, 3)) - 0.6).clamp(0, 1) * (rng.noise(25) + 1).clamp(0, 1)
    ink = rng.either(
        0.4, bars * (rng.noise(150) * 8 + 5).clamp(0, 1), rng.either(0.6, markings(stock, rng), grain)
    )
    pool = torch.sigmoid((rng.noise(250, smoothness=3) - rng.uniform(-0.5, 0.8)) * rng.log_uniform(1, 8))
    light = rng.log_uniform(0.2, 1.1) * (pool + (1 - pool) * rng.log_uniform(0.08, 0.6))
    albedo = rng.uniform(0.88, 1, 3) * (1 - blur(ink, rng.uniform(0.3, 1.2)) * rng.uniform(0.6, 0.95)) * light
    flat = torch.zeros_like(albedo[:, :2])
    return Surface(albedo, flat, flat[:, :1], torch.ones_like(pool), torch.ones_like(pool), already_lit=True)
