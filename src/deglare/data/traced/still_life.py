"""Path-tracing a table of props under an environment map, with its highlights and without."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import drjit
import numpy as np
from manifold3d import Manifold
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from deglare.data.traced.props import log_uniform, make_coat, make_prop
from deglare.data.tracing import Plugin, bitmap, develop, make_mesh, mi
from deglare.data.writing import check_unused, write_png
from deglare.errors import DataError, ImageError, InputNotFoundError
from deglare.files import find_images
from deglare.overlap import overlapped

Light = NDArray[np.float32]
"""H x W x 3, linear."""
ONE_BOUNCE: Plugin = {"type": "direct", "hide_emitters": True}


def write_still_lifes(
    folder: Path, environments: Path, photos: Path | None, *, count: int, size: int, samples: int, seed: int
) -> Iterator[str]:
    """Write `count` pairs, yielding each name. A larger count only adds to the end."""
    if not environments.is_dir():
        raise InputNotFoundError(f"{environments}: no such folder")
    maps = sorted(path for path in environments.rglob("*") if path.suffix.lower() in (".hdr", ".exr"))
    if not maps:
        raise DataError(f"{environments}: holds no .hdr or .exr environment maps")
    textures = find_images(photos) if photos else []
    check_unused(folder / "input", folder / "diffuse")
    # Mitsuba's threads wait on each other when they write guide layers, so each process takes one picture.
    workers = min(count, drjit.thread_count())
    with ProcessPoolExecutor(workers, get_context("spawn"), _use_one_thread) as pool:
        render = partial(_render_pair, photos=textures, size=size, samples=samples, seed=seed)
        # Maps are read here, because Mitsuba's EXR reader hangs in a process with one thread.
        jobs = ((number, _read_map(maps[number % len(maps)])) for number in range(count))
        for number, pair in enumerate(
            overlapped(lambda job: pool.submit(render, *job).result(), jobs, workers)
        ):
            name = f"{number:06d}.png"
            for layer, pixels in zip(("input", "diffuse"), pair, strict=True):
                write_png(pixels, folder / layer / name)
            yield name


def _use_one_thread() -> None:
    drjit.set_thread_count(1)


def _read_map(path: Path) -> Light:
    try:
        panorama = mi.Bitmap(str(path)).convert(mi.Bitmap.PixelFormat.RGB, mi.Struct.Type.Float32, False)
    except RuntimeError as error:
        raise ImageError(f"{path}: cannot be read as an environment map") from error
    return np.array(panorama.resample((256, 128), clamp=(0, math.inf)))


def _render_pair(
    number: int, panorama: Light, *, photos: Sequence[Path], size: int, samples: int, seed: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    rng = np.random.default_rng([seed, number])
    solids = [Manifold.cube((40, 40, 1), center=True).translate((0, 0, -0.5)), make_prop(rng)]
    for angle in rng.permutation(6)[: rng.integers(2, 6)] * math.tau / 6:
        spot = np.array([math.cos(angle), math.sin(angle), 0]) * rng.uniform(1.5, 2.1)
        solids.append(make_prop(rng).scale((rng.uniform(0.5, 1),) * 3).translate(tuple(spot)))
    coats = [make_coat(rng, photos, glossy=0.8 if place else 0.15) for place in range(len(solids))]

    # A camera balances the light's colour, though never quite.
    panorama = panorama / panorama.mean((0, 1)) ** 0.85
    # The dull reflection of walls is part of how a surface looks. Only windows and lamps make highlights.
    brightness = panorama.mean(2, keepdims=True)
    lamps = panorama * (1 - np.percentile(brightness, rng.uniform(96, 99.5)) / (brightness + 1e-9)).clip(0)
    turn = (
        mi.ScalarTransform4f().rotate((0, 0, 1), rng.uniform(0, 360)).rotate((1, 0, 0), rng.uniform(50, 130))
    )
    camera = _camera(rng, size)

    def trace(materials: list[Plugin], light: Light, integrator: Plugin, samples: int) -> Light:
        scene: dict[str, Any] = {
            "type": "scene",
            "integrator": integrator,
            "sensor": camera,
            "light": {"type": "envmap", "bitmap": bitmap(light)["bitmap"], "to_world": turn},
        }
        for place, (solid, material) in enumerate(zip(solids, materials, strict=True)):
            scene[f"solid{place}"] = make_mesh(solid, material)
        return np.asarray(np.nan_to_num(mi.render(mi.load_dict(scene, parallel=False), spp=samples).numpy()))

    guided = {"type": "aov", "aovs": "a:albedo,n:sh_normal", "light": ONE_BOUNCE | {"bsdf_samples": 0}}
    lit = trace([coat.diffuse for coat in coats], panorama + panorama.mean() * 0.3, guided, min(samples, 4))
    diffuse = _denoise(*np.split(lit, 3, axis=2))
    # A sun of one pixel would give fireflies and no highlight.
    lamps = ndimage.gaussian_filter(lamps, (*[log_uniform(rng, 1, 4)] * 2, 0), mode="wrap")
    specular = trace([coat.specular for coat in coats], lamps + 1e-6, ONE_BOUNCE, samples).clip(0)
    diffuse *= rng.uniform(0.25, 0.8) / (np.percentile(diffuse, 97) + 1e-6)
    specular *= log_uniform(rng, 0.25, 2) / (np.percentile(specular, 99.3) + 0.05 * specular.max() + 1e-6)
    return develop(diffuse + specular), develop(diffuse + np.minimum(specular, 0.05 * diffuse + 0.003))


def _denoise(light: Light, albedo: Light, normals: Light) -> Light:
    """Average the irradiance over neighbours that face the same way, which leaves texture and edges sharp."""
    irradiance = (light / (albedo + 1e-4)).clip(0)
    for step, axis in product((1, 2), (0, 1)):
        total, weights = np.zeros_like(light), np.zeros_like(light[..., :1])
        for shift in range(-2 * step, 2 * step + 1, step):
            near = (np.arange(light.shape[axis]) + shift).clip(0, light.shape[axis] - 1)
            weight = np.exp(-8 * np.square(normals - normals.take(near, axis)).sum(2, keepdims=True))
            total += weight * irradiance.take(near, axis)
            weights += weight
        irradiance = total / weights
    return np.asarray((irradiance + 0.08 * irradiance.mean()) * albedo)


def _camera(rng: Generator, size: int) -> Plugin:
    bearing, elevation = rng.uniform(0, math.tau), rng.uniform(0.35, 1.3)
    eye = 7 * np.array([math.cos(bearing), math.sin(bearing), math.tan(elevation)]) * math.cos(elevation)
    return {
        "type": "perspective",
        "fov": log_uniform(rng, 14, 36),
        "to_world": mi.ScalarTransform4f().look_at(eye, rng.normal((0, 0, 0.6), 0.3), (0, 0, 1)),
        "film": {"type": "hdrfilm", "width": size, "height": size, "rfilter": {"type": "tent"}},
        "sampler": {"type": "multijitter"},
    }
