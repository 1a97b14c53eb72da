"""The parts data set on disk: train/ and test/, each with input/ and diffuse/."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from deglare.data.parts.finishes import make_finish
from deglare.data.parts.solids import FAMILIES, make_solid
from deglare.data.parts.studio import finished_mesh, render_pair
from deglare.data.writing import check_unused, write_png
from deglare.errors import OutputError
from deglare.files import atomic_path

PAPER_PARTS, PAPER_PAIRS = 85, 1062
TEST_EVERY = 7
"""Coprime with the number of families, so that every family has a part in the test split."""


@dataclass(frozen=True)
class Settings:
    size: int = 192
    samples: int = 12
    seed: int = 0


def views_of(part: int) -> int:
    """12 or 13, so that 85 parts give the paper's 1,062 pairs."""
    return (part + 1) * PAPER_PAIRS // PAPER_PARTS - part * PAPER_PAIRS // PAPER_PARTS


def split_of(part: int) -> str:
    return "test" if part % TEST_EVERY == 1 else "train"


def write_parts(folder: Path, parts: int, settings: Settings) -> Iterator[str]:
    """Render each pair that is not there yet, yielding every pair's name."""
    _claim(folder, settings)
    for part in range(parts):
        rng = np.random.default_rng([settings.seed, part])
        mesh = finished_mesh(make_solid(part, rng), make_finish(rng))
        for view in range(views_of(part)):
            name = f"{part:03d}-{FAMILIES[part % len(FAMILIES)].__name__}-{view:02d}.png"
            paths = [folder / split_of(part) / layer / name for layer in ("input", "diffuse")]
            if not all(path.exists() for path in paths):
                view_rng = np.random.default_rng([settings.seed, part, view, 1])
                for path, pixels in zip(
                    paths, render_pair(mesh, view_rng, settings.size, settings.samples), strict=True
                ):
                    write_png(pixels, path)
            yield name


def _claim(folder: Path, settings: Settings) -> None:
    record, wanted = folder / "parts.json", json.dumps(asdict(settings))
    if not record.exists():
        check_unused(folder / "train", folder / "test")
        with atomic_path(record) as partial:
            partial.write_text(wanted)
    elif (stored := record.read_text().strip()) != wanted:
        raise OutputError(f"{folder}: was rendered with {stored}; repeat those options, or use a new folder")
