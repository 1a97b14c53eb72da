"""Path-traced orbits of a glossy object, with known cameras and a known surface. Needs the 'render' extra.

The object stands alone on black, so that it, and no floor, decides the poses.
"""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from deglare.data.writing import write_png
from deglare.errors import OutputError
from deglare.files import atomic_path

Points = NDArray[np.float64]
"""N x 3."""

DISTANCE, FIELD_OF_VIEW = 5, 29
"""In the object's mean radii, and in degrees."""
REACH, TEXTURE_CELLS = 1.4, 112
"""The object lies within a cube of this half side, which its texture fills."""
LAMPS = {"fixed": [(9, 0, 5), (-5, 8, 3), (-4, -8, 6)], "turntable": [(5, -3, -6), (-6, -1, -5), (0, -1, -7)]}
"""Those of a turntable are in the camera's axes, from the object."""
IRRADIANCE = {"fixed": 3, "turntable": 1.4}
"""From each lamp. On a turntable, all of them light the side that is seen."""
SAMPLES = 9
"""Paths for each pixel. Stratified, they take each lamp equally often, so its choice adds no noise."""
SENSOR_NOISE = 0.008
"""At white, in linear light."""


@dataclass(frozen=True)
class Finish:
    colour: tuple[float, float, float]
    contrast: float
    """The standard deviation of the albedo's logarithm."""
    gloss: tuple[float, float, float]
    roughness: float


FINISHES = {
    "patterned": Finish((0.4, 0.17, 0.08), 0.45, (0.05, 0.05, 0.05), 0.08),
    "faint": Finish((0.12, 0.25, 0.45), 0.22, (0.05, 0.05, 0.05), 0.08),
    "bronze": Finish((0.13, 0.09, 0.04), 0.45, (0.16, 0.11, 0.06), 0.2),
}


@dataclass(frozen=True)
class Orbit:
    finish: str
    light: str
    """The lamps stand still as the camera walks round, or they keep their place beside the camera."""
    seed: int = 0
    views: int = 24
    size: int = 384

    @property
    def name(self) -> str:
        return f"{self.finish}-{self.light}-{self.seed}"

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.size / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))

    def camera(self, view: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Its centre, and its rotation from the world in COLMAP's axes: right, down and forward."""
        bearing = math.tau * view / self.views
        elevation = 0.35 + 0.12 * math.sin(3 * bearing)
        forward = -np.array([math.cos(bearing), math.sin(bearing), math.tan(elevation)]) * math.cos(elevation)
        right = np.array([-math.sin(bearing), math.cos(bearing), 0])
        return -DISTANCE * forward, np.array([right, np.cross(forward, right), forward])

    def radius(self, points: Points) -> NDArray[np.float64]:
        """How far the surface is from the centre, in each point's direction: lumps, with dents on them."""
        rng = np.random.default_rng([self.seed, 0])
        directions = points / np.linalg.norm(points, axis=1, keepdims=True)
        radii = np.ones(len(points))
        for frequency, depth in ((2, 0.07), (8, 0.018)):
            waves, phases = rng.normal(0, frequency, (3, 16)), rng.uniform(0, math.tau, 16)
            radii += depth * np.sin(directions @ waves + phases).sum(1) / 8**0.5
        return radii


def view_name(view: int) -> str:
    return f"{view:03d}.png"


def render(orbit: Orbit, folder: Path, variant: str = "scalar_rgb") -> None:
    """Write the views that are not there yet, into input/ and, without their glare, into diffuse/."""
    record, wanted = folder / "orbit.json", json.dumps(asdict(orbit))
    if not record.exists():
        with atomic_path(record) as partial:
            partial.write_text(wanted)
    elif record.read_text() != wanted:
        raise OutputError(
            f"{folder}: was rendered with {record.read_text()}; repeat that, or use a new folder"
        )
    missing = [view for view in range(orbit.views) if not (folder / "input" / view_name(view)).exists()]
    if not missing:
        return
    from deglare.data.tracing import develop, mi

    mi.set_variant(variant)
    scenes = _scenes(orbit)
    for view in missing:
        diffuse, specular = (_trace(scene, orbit, view) for scene in scenes)
        noise = np.random.default_rng([orbit.seed, 2, view]).normal(0, SENSOR_NOISE, diffuse.shape)
        for layer, light in (("diffuse", diffuse), ("input", diffuse + specular)):
            write_png(develop(light + noise * np.sqrt(light.clip(0))), folder / layer / view_name(view))


def _albedo(finish: Finish, seed: int) -> NDArray[np.float32]:
    rng = np.random.default_rng([seed, 1])
    grains = [
        ndimage.gaussian_filter(rng.standard_normal((TEXTURE_CELLS,) * 3, np.float32), sigma)
        for sigma in (0.7, 2)
    ]
    pattern = sum(grain / grain.std() for grain in grains) / 2**0.5
    return np.asarray((np.exp(finish.contrast * pattern)[..., None] * finish.colour).clip(0, 0.9), np.float32)


def _scenes(orbit: Orbit) -> list[Any]:
    """The object's body, and its coat. They are traced apart and added."""
    from manifold3d import Manifold

    from deglare.data.tracing import make_mesh, mi

    finish = FINISHES[orbit.finish]
    solid = Manifold.sphere(1, 192).warp_batch(lambda points: points * orbit.radius(points)[:, None])
    cube = mi.ScalarTransform4f().translate([-REACH] * 3).scale(2 * REACH)
    # A solid texture, since a projected one would repeat and give false matches.
    grid = {"type": "gridvolume", "grid": mi.VolumeGrid(_albedo(finish, orbit.seed)), "to_world": cube}
    body = {"type": "diffuse", "reflectance": {"type": "volume", "volume": grid}}
    coat = {
        "type": "roughconductor",
        "distribution": "ggx",
        "alpha": finish.roughness,
        "specular_reflectance": {"type": "rgb", "value": finish.gloss},
    }
    studio = {
        "type": "scene",
        "sensor": {
            "type": "perspective",
            "fov": FIELD_OF_VIEW,
            "film": {
                "type": "hdrfilm",
                "width": orbit.size,
                "height": orbit.size,
                "rfilter": {"type": "box"},
            },
            "sampler": {"type": "multijitter"},
        },
    }
    for number, place in enumerate(LAMPS[orbit.light]):
        power = IRRADIANCE[orbit.light] * float(np.dot(place, place))
        studio[f"lamp{number}"] = {"type": "point", "intensity": {"type": "rgb", "value": power}}
    # A second bounce off the coat would only add fireflies.
    return [
        mi.load_dict(
            studio
            | {"integrator": {"type": "path", "max_depth": depth}, "object": make_mesh(solid, material)}
        )
        for material, depth in ((body, 3), (coat, 2))
    ]


def _trace(scene: Any, orbit: Orbit, view: int) -> NDArray[np.float32]:
    from deglare.data.tracing import mi

    centre, rotation = orbit.camera(view)
    settings = mi.traverse(scene)
    settings["sensor.to_world"] = mi.ScalarTransform4f().look_at(centre, (0, 0, 0), (0, 0, 1))
    for number, place in enumerate(LAMPS[orbit.light]):
        settings[f"lamp{number}.position"] = list(
            place if orbit.light == "fixed" else (place @ rotation).tolist()
        )
    settings.update()
    return np.array(mi.render(scene, spp=SAMPLES))
