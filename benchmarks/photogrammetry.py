"""COLMAP's pose and point error on traced orbits: as shot, masked, cleaned, and traced without glare.

Needs the 'render' extra and pycolmap. Pictures and reconstructions are kept in FOLDER, so a second run, or
one with another model, repeats only what has changed.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from orbits import DISTANCE, FINISHES, LAMPS, Orbit, render, view_name
from scipy.spatial.transform import Rotation
from tabulating import markdown_table

from deglare.files import atomic_path

STRAY_PIXELS = 2
FEWEST_VIEWS = 3


class Errors(NamedTuple):
    degrees: float
    """The cameras' median error in rotation."""
    centres: float
    """The same in position. This and the next are in pixels, as large as they are at the object."""
    surface: float
    """The points' median distance from the surface, along its radius."""
    stray_percent: float


def errors(orbit: Orbit, model: dict[str, Any]) -> Errors:
    """After the turn, scale and shift that best take the model's cameras to the true ones."""
    views = [view for view in range(orbit.views) if view_name(view) in model["poses"]]
    true_centres, true_rotations = map(np.array, zip(*map(orbit.camera, views), strict=True))
    poses = np.array([model["poses"][view_name(view)] for view in views])
    rotations = Rotation.from_matrix(poses[..., :3])
    centres = -rotations.inv().apply(poses[..., 3])
    found, true = centres - centres.mean(0), true_centres - true_centres.mean(0)
    turn = Rotation.align_vectors(true, found)[0]
    scale = (turn.apply(found) * true).sum() / np.square(found).sum()
    points = scale * turn.apply(np.array(model["points"]) - centres.mean(0)) + true_centres.mean(0)

    pixel = DISTANCE / orbit.focal_length
    misses = np.abs(np.linalg.norm(points, axis=1) - orbit.radius(points)) / pixel
    angles = (Rotation.from_matrix(true_rotations) * turn * rotations.inv()).magnitude()
    return Errors(
        float(np.degrees(np.median(angles))),
        float(np.median(np.linalg.norm(scale * turn.apply(found) - true, axis=1)) / pixel),
        float(np.median(misses)),
        100 * float(np.mean(misses > STRAY_PIXELS)),
    )


def reconstruct(orbit: Orbit, cache: Path, images: Path, *masks: Path) -> dict[str, Any]:
    script = Path(__file__).with_name("reconstruct.py")
    files = [script, *(path for folder in (images, *masks) for path in sorted(folder.glob("*.png")))]
    result = cache / f"{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:16]}.json"
    if not result.exists():
        camera = f"{orbit.focal_length},{orbit.size / 2},{orbit.size / 2}"
        with atomic_path(result) as partial:
            subprocess.run([sys.executable, script, images, camera, partial, *masks], check=True)
    return json.loads(result.read_text())


def score(orbit: Orbit, folder: Path, model: str, scratch: Path) -> Iterator[list[str]]:
    shots, masks, cleaned = folder / "input", scratch / "masks", scratch / "cleaned"
    for arguments in (["detect", "-o", masks, "--for", "colmap", "--dilate", "4"], ["remove", "-o", cleaned]):
        subprocess.run([sys.executable, "-m", "deglare", *arguments, shots, "--model", model], check=True)
    treatments = {
        "Original": [shots],
        "Masked": [shots, masks],
        "Cleaned": [cleaned],
        "No glare": [folder / "diffuse"],
    }
    for treatment, sources in treatments.items():
        found = reconstruct(orbit, folder / "models", *sources)
        figures = ["-"] * len(Errors._fields)
        if len(found["poses"]) >= FEWEST_VIEWS:
            figures = list(map(format, errors(orbit, found), (".3f", ".2f", ".2f", ".1f")))
        yield [orbit.name, treatment, str(len(found["poses"])), str(len(found["points"])), *figures]


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--finishes", nargs="+", choices=FINISHES, default=FINISHES)
    parser.add_argument("--lights", nargs="+", choices=LAMPS, default=LAMPS)
    parser.add_argument("--seeds", type=int, default=1, help="objects of each finish (1)")
    parser.add_argument("--views", type=int, default=Orbit.views)
    parser.add_argument("--size", type=int, default=Orbit.size, help="the pictures' side in pixels")
    parser.add_argument("--variant", default="scalar_rgb", help="Mitsuba's; llvm_ad_rgb is faster")
    parser.add_argument("--render-only", action="store_true")
    options = parser.parse_args(arguments)
    rows = []
    for finish, light, seed in product(options.finishes, options.lights, range(options.seeds)):
        orbit = Orbit(finish, light, seed, options.views, options.size)
        render(orbit, options.folder / orbit.name, options.variant)
        if not options.render_only:
            with tempfile.TemporaryDirectory() as scratch:
                rows += score(orbit, options.folder / orbit.name, options.model, Path(scratch))
    if rows:
        headings = ["Orbit", "Pictures", "Views placed", "Points", "Rotation, °", "Position, px"]
        print(markdown_table([*headings, "Point error, px", f"Over {STRAY_PIXELS} px, %"], rows))


if __name__ == "__main__":
    main(sys.argv[1:])
