"""Rounded solids seen from the front: balls, rods, slabs, rings and dishes."""

import math

import torch
from torch import Tensor

from deglare.data.synthesis.sampler import Sampler


def stack_solids(rng: Sampler, solids: int, scale: float) -> tuple[Tensor, Tensor]:
    """Pile solids on a backdrop, the smaller ones in front.

    Returns each layer's visible share of each pixel (1 + `solids` channels, the backdrop first) and the
    tilt of the visible surface (2 channels).
    """
    wobble = rng.either(0.55, rng.log_uniform(0.01, 0.15), 0)
    x = rng.x + wobble * rng.noise(70, smoothness=2.5) - rng.uniform(-0.9, 0.9, solids)
    y = rng.y + wobble * rng.noise(70, smoothness=2.5) - rng.uniform(-0.9, 0.9, solids)
    angle = rng.either(0.3, rng.uniform(-0.05, 0.05, solids), rng.uniform(0, math.tau, solids))
    u, v = rng.turn(x, y, angle)

    shrink = torch.linspace(1, 0.4, solids, device=rng.device).view(1, -1, 1, 1)
    radius = rng.log_uniform(0.15, 0.75, solids) * rng.log_uniform(0.6, 2.2) * shrink * scale
    length = radius * rng.log_uniform(0.3, 7, solids) * rng.chance(0.55, solids)
    breadth = radius * rng.log_uniform(0.3, 3, solids) * rng.chance(0.25, solids)
    from_u, from_v = u - u.clamp(-length, length), v - v.clamp(-breadth, breadth)
    distance = (from_u.square() + from_v.square() + 1e-8).sqrt()

    ring = rng.chance(0.2, solids)
    thickness = radius * torch.lerp(torch.ones_like(ring), rng.uniform(0.08, 0.45, solids), ring)
    across = (distance - ring * radius) / thickness
    present = rng.chance(rng.uniform(0.4, 1), solids)
    present[:, 0] = 1
    opacity = ((1 - across.abs()) * thickness * rng.size / 2 + 0.5).clamp(0, 1) * present

    # From a sphere's profile to a flat top with a bevel; a dish curves the other way.
    across = across.clamp(-1, 1)
    profile = torch.lerp(across, across**3, rng.uniform(0, 1, solids) ** 2)
    steepness = rng.uniform(0.6, 1, solids) * (1 - 2 * rng.chance(0.12, solids)) * profile / distance
    ribs = rng.chance(0.2, solids) * rng.uniform(0.05, 0.4, solids)
    ribs = ribs * torch.sin(torch.lerp(u, distance, rng.chance(0.4, solids)) * rng.log_uniform(8, 60, solids))
    tilt_x, tilt_y = rng.turn(from_u * steepness + ribs, from_v * steepness, -angle)

    uncovered = (1 - opacity).flip(1).cumprod(1).flip(1)
    visible = opacity * torch.cat([uncovered[:, 1:], torch.ones_like(uncovered[:, :1])], 1)
    tilt = torch.cat(
        [
            ((part + rng.uniform(-0.15, 0.15, solids)) * visible).sum(1, keepdim=True)
            for part in (tilt_x, tilt_y)
        ],
        1,
    )
    return torch.cat([uncovered[:, :1], visible], 1), tilt
