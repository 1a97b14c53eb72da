"""Path-tracing one view of a part with Mitsuba 3, under base light and with a lamp added."""

import math
from typing import Any

import numpy as np
from manifold3d import Manifold
from numpy.random import Generator
from numpy.typing import NDArray

from deglare.data.parts.finishes import Finish
from deglare.data.tracing import Plugin, bitmap, develop, make_mesh, mi

Light = NDArray[np.float32]
"""H x W, linear."""

PAPER_INPUT_PSNR = 25.3
PREVIEWS = 10


def finished_mesh(solid: Manifold, finish: Finish) -> Any:
    material = {
        "type": "principled",
        "base_color": bitmap((finish.surface * (1 - finish.marks)).clip(0, 1)),
        "metallic": finish.metallic,
        "roughness": finish.roughness,
        "anisotropic": finish.anisotropy,
        "specular": 0.9,
    }
    return make_mesh(solid, material)


def render_pair(
    mesh: Any, rng: Generator, size: int, samples: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The picture with highlights and its truth, as 8-bit gray.

    Light adds up, so the lamp is traced alone and added. The two pictures then share the base light's noise.
    """

    def glint(setup: tuple[Plugin, Plugin]) -> float:
        light, cover = _trace(mesh, *setup, size=32, samples=4, bounces=1)
        return float(np.percentile(light, 98) - 4 * np.median(light[cover >= cover.max() / 2]))

    # A lamp that the part does not mirror only brightens it evenly, so preview several set-ups.
    eyes = [_direction(rng.normal(size=3)) for _ in range(PREVIEWS)]
    camera, lamp = max([(_camera(eye, rng), _lamp(eye, rng)) for eye in eyes], key=glint)
    base, cover = _trace(mesh, camera, _sky(rng), size=size, samples=samples, bounces=2)
    # The lamp's second bounce would be mostly fireflies at so few samples.
    added, _ = _trace(mesh, camera, lamp, size=size, samples=samples, bounces=1)

    ramp = np.linspace(-1, 1, size, dtype=np.float32)
    slope = rng.uniform(-0.3, 0.3) * ramp[:, None] + rng.uniform(-0.3, 0.3) * ramp
    exposure = rng.uniform(0.2, 0.6) ** 2.2 / np.percentile(base[cover > 0.5], 85)
    truth = base * exposure + rng.uniform(0.03, 0.3) ** 2 * (1 + slope) * (1 - cover)
    power = _lamp_power(truth, added, rng.normal(PAPER_INPUT_PSNR, 2.5))
    return develop(truth + added * power), develop(truth)


def _trace(
    mesh: Any, camera: Plugin, light: Plugin, *, size: int, samples: int, bounces: int
) -> tuple[Light, Light]:
    """The part's brightness, and how much of each pixel it covers."""
    film = {
        "type": "hdrfilm",
        "width": size,
        "height": size,
        "pixel_format": "luminance_alpha",
        "rfilter": {"type": "box"},
    }
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": bounces + 1, "hide_emitters": True},
        "sensor": camera | {"film": film, "sampler": {"type": "multijitter"}},
        "part": mesh,
        "light": light,
    }
    traced = np.array(mi.render(mi.load_dict(scene, parallel=False), spp=samples))
    return traced[..., 0], traced[..., 1]


def _camera(eye: NDArray[np.float64], rng: Generator) -> Plugin:
    pose = mi.ScalarTransform4f().look_at(eye * 4.5, rng.normal(0, 0.05, 3), rng.normal(size=3))
    return {"type": "perspective", "fov": rng.uniform(20, 27), "to_world": pose}


def _direction(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / np.linalg.norm(vector)


def _sky(rng: Generator) -> Plugin:
    """Soft light that is brighter on one side, so that metal shows its shape."""
    height = np.cos(np.linspace(0, math.pi, 16))[:, None, None] * np.ones((16, 32, 3))
    radiance = np.exp(rng.uniform(0.4, 0.9) * height).astype(np.float32)
    turn = mi.ScalarTransform4f().rotate(_direction(rng.normal(size=3)), rng.uniform(0, 360))
    return {"type": "envmap", "bitmap": mi.Bitmap(radiance), "to_world": turn}


def _lamp(eye: NDArray[np.float64], rng: Generator) -> Plugin:
    """A globe or a flat panel on the camera's side, beyond the camera so that it is never in view."""
    position = _direction(eye + 0.95 * _direction(rng.normal(size=3))) * 7
    radius = rng.uniform(0.3, 1.1)
    if rng.random() < 0.5:
        shape = {"type": "sphere", "center": position.tolist(), "radius": radius}
        area = math.pi * radius**2
    else:
        aspect = rng.uniform(1, 2.5)
        pose = mi.ScalarTransform4f().look_at(position, (0, 0, 0), rng.normal(size=3))
        shape = {"type": "rectangle", "to_world": pose.scale((radius * aspect, radius / aspect, 1))}
        area = 4 * radius**2
    return shape | {"emitter": {"type": "area", "radiance": {"type": "rgb", "value": 10 / area}}}


def _lamp_power(truth: Light, added: Light, psnr: float) -> float:
    """The power at which the lamp's picture differs from the truth by `psnr`, found by bisection."""
    truth, added = truth[::2, ::2], added[::2, ::2]
    shown = develop(truth) / 255
    low, high = -9.0, 6.0
    for _ in range(14):
        middle = (low + high) / 2
        error = np.mean((develop(truth + added * math.exp(middle)) / 255 - shown) ** 2)
        low, high = (middle, high) if error < 10 ** (-psnr / 10) else (low, middle)
    return math.exp(low)
