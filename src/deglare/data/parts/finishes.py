"""Seeded materials for parts: metal or composite, and perhaps brushed, scratched or engraved."""

import string
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIDE = 512


@dataclass(frozen=True)
class Finish:
    surface: NDArray[np.float64]
    """SIDE x SIDE: the reflectance without marks."""
    marks: NDArray[np.float64]
    """SIDE x SIDE: how much darker each scratch and letter is, so that it shows in the truth too."""
    metallic: float
    roughness: float
    anisotropy: float


def make_finish(rng: Generator) -> Finish:
    is_metal = rng.random() < 0.8
    brushed = is_metal and rng.random() < 0.4
    grain = Image.fromarray(rng.normal(0, 1, (SIDE, 6) if brushed else (48, 48)).astype(np.float32))
    texture = 1 + np.asarray(grain.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) * rng.uniform(0.02, 0.1)

    marks = Image.new("L", (SIDE, SIDE))
    pen = ImageDraw.Draw(marks)
    for _ in range(rng.integers(8, 40) if rng.random() < 0.45 else 0):
        start = rng.uniform(0, SIDE, 2)
        pen.line(
            [*start, *(start + rng.normal(0, 50, 2))], int(rng.integers(90, 220)), int(rng.integers(1, 4))
        )
    for _ in range(rng.integers(3, 7) if rng.random() < 0.4 else 0):
        code = "".join(rng.choice(list(string.ascii_uppercase + string.digits), rng.integers(3, 8)))
        x, y = rng.uniform(60, SIDE - 140, 2)
        pen.text((x, y), code, 230, ImageFont.load_default(rng.uniform(22, 44)), stroke_width=0.5)
    darkening = 0.75 * np.asarray(marks.filter(ImageFilter.GaussianBlur(0.6))) / 255

    return Finish(
        surface=rng.uniform(*((0.45, 0.9) if is_metal else (0.03, 0.2))) * texture,
        marks=darkening,
        metallic=float(is_metal),
        roughness=rng.uniform(0.2, 0.4) if is_metal else rng.uniform(0.2, 0.35),
        anisotropy=rng.uniform(0.5, 0.85) if brushed else 0,
    )
