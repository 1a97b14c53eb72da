"""Piles of solid things."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from deglare.data.synthesis.filters import blur, slope, unit_slope
from deglare.data.synthesis.sampler import Sampler
from deglare.data.synthesis.scenes.materials import (
    Stock,
    bumps,
    colours,
    markings,
    patina,
)
from deglare.data.synthesis.shading import Surface
from deglare.data.synthesis.shapes import stack_solids

SOLIDS = 5


@dataclass(frozen=True)
class Style:
    """The make-up of a pile of objects. Those up to `raking_share` are shares of the objects or scenes."""

    glossy: float = 0.75
    metallic: float = 0.15
    white: float = 0.22
    textured: float = 0.25
    black_backdrop: float = 0.25
    white_backdrop: float = 0
    harsh_share: float = 0.35
    raking_share: float = 0
    scale: float = 1
    roughness: tuple[float, float] = (0.02, 0.25)
    sculpture: tuple[float, float] = (0.008, 0.3)
    grain: tuple[float, float] = (0.003, 0.1)


def objects(stock: Stock, rng: Sampler, style: Style) -> Surface:
    visible, tilt = stack_solids(rng, SOLIDS, style.scale)
    layers, backdrop = SOLIDS + 1, visible[:, :1]

    def spread(per_layer: Tensor) -> Tensor:
        """count x C x layers x 1 x 1 values, or count x layers x 1 x 1, as C maps."""
        values = per_layer.reshape(rng.count, -1, layers)
        return (values @ visible.flatten(2)).view(rng.count, -1, rng.size, rng.size)

    metal = rng.chance(style.metallic, layers)
    body = colours(rng, layers, style.white)
    steel = torch.lerp(body, body.mean(1, keepdim=True), rng.uniform(0.5, 1)[..., None]) * 0.45
    body = torch.lerp(body, steel, metal[:, None])
    mottle = rng.noise(rng.log_uniform(2, 40), smoothness=0.7)
    albedo = spread(body) * (mottle * spread(rng.log_uniform(0.01, 0.25, layers))).exp()

    pattern = torch.sigmoid((rng.noise(rng.log_uniform(12, 80)) - rng.uniform(0, 1.2)) * 30)
    inked = rng.either(0.7, markings(stock, rng), pattern) * spread(rng.chance(0.35, layers) * (1 - metal))
    albedo = torch.lerp(albedo, spread(colours(rng, layers, white=0.5)), inked)
    photo, photo_weight = stock.photos.sample(rng, rng.log_uniform(0.45, 1.6))
    textured = rng.chance(style.textured, layers) * (1 - metal)
    textured[:, :1] = rng.chance(0.65)
    texture_share = spread(textured)
    albedo = torch.lerp(albedo, photo, texture_share)

    depth = spread(torch.arange(layers, device=rng.device).float().expand(rng.count, -1))
    shadow = (blur(depth, rng.log_uniform(1, 7), rng.uniform(-7, 7)) - depth).clamp(0, 1)
    sweep = backdrop * rng.chance(style.white_backdrop)
    void = backdrop * rng.either(style.black_backdrop, rng.uniform(0.97, 1.02).clamp_max(1), 0)
    lit = (1 - shadow * rng.uniform(0.2, 0.95)) * (1 - sweep - void)

    sculpture = rng.noise(rng.log_uniform(15, 80), stretch=rng.log_uniform(1, 3))
    sculpture = unit_slope(rng.either(0.4, sculpture.abs(), sculpture))
    tilt = tilt + backdrop * rng.uniform(-0.3, 0.3, 2)
    tilt = tilt + sculpture * spread(rng.log_uniform(*style.sculpture, layers))
    tilt = tilt + bumps(rng) * spread(rng.log_uniform(*style.grain, layers))

    gloss = rng.chance(style.glossy, layers) * rng.log_uniform(0.2, 1.3, layers) * (1 + metal)
    gloss[:, :1] *= rng.chance(0.35)
    tint = torch.lerp(torch.ones_like(body), body / body.amax(1, keepdim=True), metal[:, None] * 0.7)
    return Surface(
        albedo=(albedo * lit).clamp_max(1),
        tilt=tilt,
        gloss=spread(gloss[:, None] * tint) * lit.square() * patina(rng),
        roughness=spread(rng.log_uniform(*style.roughness, layers)),
        loss_weight=1 - texture_share * (1 - sweep) * (1 - photo_weight),
        glow=sweep * rng.log_uniform(1, 2.2) * (1 - shadow * rng.uniform(-0.5, 0.9).relu()),
        harsh_share=style.harsh_share,
        raking_share=style.raking_share,
    )


def still_life(stock: Stock, rng: Sampler) -> Surface:
    """Glossy, matte and metal objects, plain, printed or textured."""
    return objects(stock, rng, Style())


def catalogue(stock: Stock, rng: Sampler) -> Surface:
    """Products on a burnt-out white sweep, which is not glare."""
    return objects(stock, rng, Style(textured=0.45, black_backdrop=0, white_backdrop=1, scale=0.8))


def close_up(stock: Stock, rng: Sampler) -> Surface:
    """Big smooth things with a wide sheen: leather, glaze, plastic."""
    return objects(stock, rng, Style(glossy=0.9, scale=2.5, roughness=(0.06, 0.28), sculpture=(0.004, 0.08)))


def matte_objects(stock: Stock, rng: Sampler) -> Surface:
    """Plaster, paper and cloth: lit ridges and white paint that are not glare."""
    style = Style(
        glossy=0.03,
        metallic=0,
        white=0.6,
        black_backdrop=0.7,
        harsh_share=0.8,
        raking_share=0.6,
        scale=1.4,
        textured=0.15,
        sculpture=(0.04, 0.45),
        grain=(0.02, 0.25),
    )
    return objects(stock, rng, style)


def sheen(stock: Stock, rng: Sampler) -> Surface:
    """Glaze, leather or varnished wood, where one soft lamp sparkles in the grain."""
    surface = objects(
        stock,
        rng,
        Style(glossy=0.95, textured=0.5, scale=2.2, roughness=(0.05, 0.16), sculpture=(0.003, 0.04)),
    )
    tone = (surface.albedo.mean(1, keepdim=True) + 0.01).sqrt()
    grain = (tone / blur(tone, 2.5)).clamp(0.4, 1.6) ** rng.uniform(0, 3)
    sparkle = (rng.noise(rng.log_uniform(1, 4), stretch=rng.log_uniform(1, 3)) * rng.uniform(0, 0.6)).exp()
    return replace(
        surface,
        tilt=surface.tilt * 0.7 + slope(tone) * rng.uniform(0, 0.6),
        gloss=surface.gloss * grain * sparkle * rng.log_uniform(0.35, 1.2),
        harsh_share=0.1,
    )


def on_paper(stock: Stock, rng: Sampler) -> Surface:
    """Glossy things on a pale ground that is not quite blank, which must not be filled from them."""
    surface = objects(stock, rng, Style(white=0.1, black_backdrop=0, white_backdrop=1, scale=0.8))
    texture, _ = stock.photos.sample(rng, rng.log_uniform(0.5, 1.5), matte_weight=10)
    ground = (1 - (1 - texture) * rng.log_uniform(0.03, 0.5)) * rng.log_uniform(0.45, 0.9)
    return replace(surface, glow=surface.glow * ground)


def cut_out(stock: Stock, rng: Sampler) -> Surface:
    """Dark products on a bright tinted page with watermarks, as shops show them."""
    surface = objects(stock, rng, Style(white=0, textured=0.4, black_backdrop=0, white_backdrop=1, scale=0.8))
    pattern = torch.maximum(markings(stock, rng), (rng.noise(rng.log_uniform(3, 12)) - 1).clamp(0, 1))
    page = rng.uniform(0.65, 1, 3) * (1 - pattern * rng.uniform(0, 0.45)) * rng.log_uniform(0.6, 1)
    return replace(surface, albedo=surface.albedo * rng.log_uniform(0.08, 1), glow=surface.glow * page)


def toys(stock: Stock, rng: Sampler) -> Surface:
    """Vivid plastic on black, with highlights that are far from white."""
    style = Style(glossy=1, metallic=0, white=0.03, black_backdrop=0.9, scale=1.5, roughness=(0.04, 0.22))
    surface, dimness = objects(stock, rng, style), rng.log_uniform(0.3, 1.3)
    gloss = surface.gloss * dimness * rng.log_uniform(0.12, 0.6)
    return replace(surface, albedo=surface.albedo * dimness, gloss=gloss)


def figurine(stock: Stock, rng: Sampler) -> Surface:
    """Painted plaster on black. Its pale parts and lit slopes are not glare."""
    style = Style(
        glossy=0,
        metallic=0,
        white=0.6,
        textured=0.25,
        black_backdrop=1,
        harsh_share=0.8,
        raking_share=0.5,
        scale=1.8,
        sculpture=(0.08, 0.4),
        grain=(0.01, 0.2),
    )
    surface = objects(stock, rng, style)
    patches = rng.noise(rng.log_uniform(25, 120)) - rng.uniform(-0.5, 1)
    painted = torch.sigmoid(patches * rng.log_uniform(3, 30)) * rng.chance(0.8)
    paint = colours(rng, 1, white=0)[..., 0, :, :]
    albedo = surface.albedo * (1 + (paint - 1) * painted) * rng.log_uniform(0.3, 0.9)
    return replace(surface, albedo=albedo)
