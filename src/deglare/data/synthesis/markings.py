"""Sheets of lettering, stripes and dots: bright things that are print, and must survive."""

import random
import string
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

SIDE = 256
SHEETS = 240


@cache
def draw_sheets() -> Tensor:
    """SHEETS x 1 x SIDE x SIDE ink coverage in 0..1, the same at every call."""
    rng = random.Random(0)
    painters = (*[_lettering] * 6, *[_ideographs] * 3, _stripes, _line_art, _dots)
    sheets = []
    for number in range(SHEETS):
        # Twice the size, because Pillow draws lines without antialiasing.
        sheet = Image.new("L", (2 * SIDE, 2 * SIDE))
        painters[number % len(painters)](ImageDraw.Draw(sheet), rng)
        sheets.append(np.array(sheet.reduce(2)))
    return torch.from_numpy(np.stack(sheets))[:, None] / 255


def _lettering(pen: ImageDraw.ImageDraw, rng: random.Random) -> None:
    top, typical = 0.0, rng.choice((16, 22, 30, 44, 64))
    while top < 2 * SIDE:
        size = typical * rng.choice((0.8, 1, 1, 1.6))
        alphabet = rng.choice((string.ascii_lowercase, string.ascii_uppercase, string.digits + ".:-%"))
        words = ("".join(rng.choices(alphabet, k=rng.randint(2, 8))) for _ in range(rng.randint(2, 12)))
        font = ImageFont.load_default(size)
        boldness = rng.choice((0, 0, 0.02, 0.04, 0.07)) * size
        pen.text((rng.uniform(-40, 120), top), " ".join(words), 255, font, stroke_width=boldness)
        top += size * rng.choice((1.1, 1.3, 1.3, 2.5))


def _ideographs(pen: ImageDraw.ImageDraw, rng: random.Random) -> None:
    size = rng.randint(26, 70)
    width = max(2, round(size * rng.uniform(0.06, 0.17)))
    for top in range(0, 2 * SIDE, round(size * rng.uniform(1.3, 2.2))):
        for left in range(rng.randint(0, 100), rng.randint(300, 2 * SIDE), round(size * 1.15)):
            for _ in range(rng.randint(5, 10)):
                start, end, level = rng.uniform(0, 0.4), rng.uniform(0.6, 1), rng.random()
                stroke = rng.choice(
                    (
                        [(start, level), (end, level)],
                        [(level, start), (level, end)],
                        [(level, start), (rng.random(), end)],
                    )
                )
                pen.line([(left + x * size, top + y * size) for x, y in stroke], 255, width)


def _stripes(pen: ImageDraw.ImageDraw, rng: random.Random) -> None:
    width, lean = rng.randint(4, 44), rng.uniform(-40, 40)
    for top in range(rng.randint(0, 150), rng.randint(300, 2 * SIDE), round(width * rng.uniform(1.6, 4))):
        pen.line([(0, top), (2 * SIDE, top + lean)], 255, width)


def _line_art(pen: ImageDraw.ImageDraw, rng: random.Random) -> None:
    for _ in range(rng.randint(5, 16)):
        x, y = rng.uniform(0, 2 * SIDE), rng.uniform(0, 2 * SIDE)
        box = (x, y, x + rng.uniform(30, 200), y + rng.uniform(30, 200))
        fill = 255 if rng.random() < 0.35 else None
        if rng.random() < 0.5:
            pen.rectangle(box, fill, 255, rng.randint(2, 8))
        else:
            pen.regular_polygon(
                (x, y, rng.uniform(15, 70)), rng.randint(3, 8), rng.randint(0, 90), fill, 255, 4
            )


def _dots(pen: ImageDraw.ImageDraw, rng: random.Random) -> None:
    radius = rng.randint(4, 20)
    pitch = round(radius * rng.uniform(2.8, 4.5))
    for row, y in enumerate(range(0, 2 * SIDE, pitch)):
        for x in range(row % 2 * pitch // 2, 2 * SIDE, pitch):
            pen.circle((x, y), radius, 255)
