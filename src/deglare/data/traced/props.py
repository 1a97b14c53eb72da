"""Seeded things to put on a table: vessels, fruit, crumpled packets and machine parts, with their coats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from deglare.data.parts.solids import make_solid
from deglare.data.photo_files import read_square
from deglare.data.tracing import Plugin, bitmap

TEXTURE = 192


@dataclass(frozen=True)
class Coat:
    """One surface as two materials, which are traced apart and added."""

    diffuse: Plugin
    specular: Plugin


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def make_prop(rng: Generator) -> Manifold:
    """A solid about 2 across, standing on z = 0."""
    solid = (_vessel, _vessel, _dish, _dish, _fruit, _packet, _part)[rng.integers(7)](rng)
    if rng.random() < 0.3:
        solid = solid.rotate((rng.uniform(0, 90), 0, rng.uniform(0, 360)))
    return solid.translate((0, 0, -solid.bounding_box()[2]))


def make_coat(rng: Generator, photos: Sequence[Path], glossy: float) -> Coat:
    hue = rng.uniform(0.02, 1, 3)
    hue = np.sort(hue)[::-1] if rng.random() < 0.4 else hue
    colour = (hue / hue.max()) ** log_uniform(rng, 0.15, 5) * rng.uniform(0.15, 0.95) ** 2
    albedo = colour * np.exp(_grain(rng) * log_uniform(rng, 0.01, 0.3))[..., None]
    is_metal = rng.random() < 0.15
    if is_metal:
        albedo = 0.4 * albedo.mean(2, keepdims=True) + 0.1 * albedo
    elif photos and rng.random() < 0.4:
        albedo = (read_square(photos[int(rng.integers(len(photos)))], TEXTURE) / 255) ** 2.2

    roughness, brushing = log_uniform(rng, 0.05, 0.3), rng.uniform(1, 3) if is_metal else 1
    gloss = (rng.random() < glossy) * log_uniform(rng, 0.4, 1) * (0.6 if is_metal else 0.3)
    mirror = {
        "type": "roughconductor",
        "distribution": "ggx" if rng.random() < 0.6 else "beckmann",
        "alpha_u": roughness * brushing,
        "alpha_v": roughness / brushing,
        "specular_reflectance": bitmap((gloss * np.exp(_grain(rng) * rng.uniform(0, 0.4))).clip(0, 1)),
    }
    if rng.random() < 0.65:
        relief = _grain(rng)
        depth = log_uniform(rng, 0.02, 0.25) / (np.diff(relief).std() * TEXTURE / 2)
        mirror = {"type": "bumpmap", "texture": bitmap(relief), "scale": depth, "bsdf": mirror}
    return Coat({"type": "diffuse", "reflectance": bitmap(albedo.clip(0, 0.95))}, mirror)


def _grain(rng: Generator) -> NDArray[np.float32]:
    cells = int(log_uniform(rng, 12, TEXTURE))
    noise = rng.standard_normal((cells, cells if rng.random() < 0.8 else 6), np.float32)
    return np.asarray(Image.fromarray(noise).resize((TEXTURE, TEXTURE), Image.Resampling.BICUBIC))


def _turned(radius: NDArray[np.float64], height: NDArray[np.float64], wall: float) -> Manifold:
    """A shell with rounded lips, turned about z from its centre line."""
    line = np.column_stack([radius, height])
    strip = CrossSection([np.concatenate([line, line[::-1] + np.array([-1e-3, 1e-3])])])
    return strip.offset(wall, quality=16).revolve(48)


def _vessel(rng: Generator) -> Manifold:
    along = np.linspace(0, 1, 24)
    belly = rng.uniform(0, 0.35) * np.sin(along * rng.uniform(2, 9) + rng.uniform(0, 2))
    return _turned(rng.uniform(0.45, 0.9) + belly, along * rng.uniform(1, 2.4), rng.uniform(0.025, 0.08))


def _dish(rng: Generator) -> Manifold:
    along = np.linspace(0, 1, 18)
    dish = _turned(along * 1.2, along ** rng.uniform(2, 4) * rng.uniform(0.15, 0.9), rng.uniform(0.02, 0.06))
    pile = rng.integers(2, 5) if rng.random() < 0.25 else 1
    return sum((dish.translate((0, 0, 0.22 * level)) for level in range(pile)), Manifold())


def _rippled(solid: Manifold, rng: Generator, frequency: float, depth: float, *, creased: bool) -> Manifold:
    waves, phases = rng.normal(0, frequency, (3, 10)), rng.uniform(0, math.tau, 10)

    def push(points: NDArray[np.float64]) -> NDArray[np.float64]:
        ripples = np.sin(points @ waves + phases)
        return np.asarray(points * (1 + depth * (np.abs(ripples) if creased else ripples).mean(1))[:, None])

    return solid.warp_batch(push)


def _fruit(rng: Generator) -> Manifold:
    ball = _rippled(Manifold.sphere(1, 64), rng, log_uniform(rng, 1, 5), rng.uniform(0, 0.3), creased=False)
    return ball.scale(tuple(rng.uniform(0.55, 1.1, 3)))


def _packet(rng: Generator) -> Manifold:
    pillow = Manifold.sphere(1, 96).warp_batch(lambda points: np.tanh(points * 1.6))
    crumpled = _rippled(pillow, rng, log_uniform(rng, 2, 6), rng.uniform(0.1, 0.4), creased=True)
    return crumpled.scale((1, rng.uniform(0.6, 1), rng.uniform(0.3, 0.8)))


def _part(rng: Generator) -> Manifold:
    return make_solid(int(rng.integers(1000)), rng)
