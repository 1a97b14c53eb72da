"""The dichromatic reflection model: a surface under area lights gives a diffuse and a specular layer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from deglare.data.synthesis.sampler import Sampler

LIGHTS = (1.0, 0.45, 0.25)
"""How often the key light and each further light is on."""


@dataclass(frozen=True)
class Surface:
    """What the camera looks at. Each map broadcasts against count x C x size x size."""

    albedo: Tensor
    """Linear RGB."""
    tilt: Tensor
    """The x and y of the normals, at full size."""
    gloss: Tensor
    """The strength of the highlights; 0 is matte. One channel, or three for coloured metal."""
    roughness: Tensor
    """The width of the specular lobe, in units of tilt."""
    loss_weight: Tensor
    """1 where the albedo is known to hold no glare of its own."""
    glow: Tensor | float = 0
    """Light of its own, such as a studio's white sweep gives."""
    kept: Tensor | float = 0
    """The share of the highlights, up to white, that belongs to the surface's look."""
    already_lit: bool = False
    """The albedo is a photo, which has its own shading."""
    harsh_share: float = 0.3
    """How often there is almost no ambient light, so that lit parts stand out from deep shadow."""
    raking_share: float = 0
    """How often a light comes from low at the side, and picks out every ridge."""
    headlight: bool = False
    """The key light is a small one beside the lens, as in an endoscope."""


class Lit(NamedTuple):
    """A scene in linear light: the sum of two layers."""

    diffuse: Tensor
    specular: Tensor
    loss_weight: Tensor
    developed: bool
    """It came from a photo, which has been through one lens already."""

    @classmethod
    def of(cls, diffuse: Tensor, specular: Tensor, loss_weight: Tensor, *, developed: bool) -> "Lit":
        # A lobe's far tail, or a veil over the whole view, cannot be told from the surface.
        veil = specular[..., ::4, ::4].flatten(2).quantile(0.2, dim=2)[..., None, None]
        tail = torch.minimum(specular, 0.04 * diffuse.mean(1, keepdim=True) + 0.002 + veil)
        return cls(diffuse + tail, specular - tail, loss_weight, developed)


def shade(rng: Sampler, surface: Surface) -> Lit:
    tilt = surface.tilt
    facing = (1 - tilt.square().sum(1, keepdim=True)).clamp_min(0.0025).sqrt()
    # Near lights and perspective make the mirror direction drift, so flat things get bounded highlights.
    position = torch.cat(torch.broadcast_tensors(rng.x, rng.y), 1)
    mirror = tilt + position * rng.log_uniform(0.06, 0.3)

    irradiance = rng.either(surface.harsh_share, rng.log_uniform(0.015, 0.2), rng.uniform(0.2, 1)) * (
        0.6 + 0.4 * facing
    )
    dapple = torch.sigmoid(
        (rng.noise(rng.log_uniform(15, 120)) + rng.uniform(-0.3, 1.2)) * rng.log_uniform(3, 25)
    )
    unshadowed = rng.either(
        0 if surface.already_lit or surface.headlight else surface.harsh_share / 2, dapple, 1
    )
    glare = torch.zeros_like(facing)
    for number, share in enumerate(LIGHTS):
        is_headlight = surface.headlight and number == 0
        on = rng.chance(share / 3 if surface.headlight and number else share)
        on = on if number else on * unshadowed
        halfway = _aim(rng, mirror, surface.gloss * on, 0.2 if is_headlight else 0.7 if number else 0.5)
        if surface.raking_share:
            side = functional.normalize(rng.normal(2, 1, 1), dim=1)
            halfway = rng.either(surface.raking_share, side * rng.uniform(0.35, 0.65), halfway)
        lean = halfway.square().sum(1, keepdim=True)
        lambert = (tilt * halfway * 2 * (1 - lean).sqrt()).sum(1, keepdim=True) + facing * (1 - 2 * lean)
        irradiance = irradiance + on * lambert.relu() * (rng.uniform(0.05, 0.35) if number else 0.8)
        extent = rng.log_uniform(0.003, 0.04 if is_headlight else 0.14)
        power = rng.log_uniform(0.15, 2) if number else rng.log_uniform(0.22, 4.5)
        glare = glare + on * power * _lobe(rng, mirror - halfway, surface.roughness, extent)

    irradiance = irradiance / irradiance.amax((2, 3), keepdim=True) * rng.uniform(0.7, 1.1)
    diffuse = (surface.albedo if surface.already_lit else surface.albedo * irradiance) + surface.glow
    # A rough surface spreads the same light more thinly.
    glare = glare * (0.05 / surface.roughness).clamp(0.25, 2.5)
    warmth = rng.either(0.3, rng.uniform(-0.2, 0.4), rng.uniform(-0.08, 0.08))
    light_colour = torch.cat([1 + warmth, 1 + rng.uniform(-0.04, 0.04), 1 - warmth], 1)
    glare = glare * surface.gloss * light_colour
    look = glare.tanh() * surface.kept
    return Lit.of(diffuse + look, glare - look, surface.loss_weight, developed=surface.already_lit)


def _aim(rng: Sampler, mirror: Tensor, gloss: Tensor, limit: float) -> Tensor:
    """A light's half vector, chosen so that some glossy pixel in view reflects it."""
    candidates = mirror[..., ::4, ::4]
    weights = gloss[:, :1].expand(-1, -1, rng.size, rng.size)[..., ::4, ::4] + 1e-3
    weights = weights * ((candidates.square().sum(1, keepdim=True) < limit**2) + 1e-3)
    chosen = rng.pick(weights.flatten(1)).view(-1, 1, 1).expand(-1, 2, 1)
    halfway = candidates.flatten(2).gather(2, chosen)[..., None]
    return functional.normalize(halfway, dim=1) * halfway.square().sum(1, keepdim=True).sqrt().clamp_max(
        limit
    )


def _lobe(rng: Sampler, offset: Tensor, roughness: Tensor, extent: Tensor) -> Tensor:
    """The reflection of a rectangular light, peaking at 1, at `offset` from its half vector."""
    along, across = rng.turn(offset[:, :1], offset[:, 1:])
    brushing = rng.either(0.25, rng.log_uniform(1, 2.5), 1)
    outside = ((along.abs() - extent).relu() / brushing).square()
    outside = outside + ((across.abs() - extent * rng.log_uniform(0.15, 1)).relu() * brushing).square()
    distance = outside / roughness.square()
    # GGX has long tails and Beckmann has none; real surfaces lie between.
    lobe = torch.lerp((1 + distance).square().reciprocal(), (-distance).clamp_min(-25).exp(), rng.uniform())
    panes = torch.cos(along * math.pi / extent * rng.uniform(1, 2.5))
    contrast = rng.chance(0.3) * (1 - 2 * roughness / extent).relu()
    return lobe * (1 - contrast * panes.relu().square())
