"""Test pictures with known truth, made without the product's synthesizer."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def ball(height=96, width=128, *, glare=True, spot=4.0, centre=None):
    """A shaded red ball on green, as uint8 RGB, with a clipped highlight about 3 x `spot` pixels wide."""
    y, x = np.mgrid[:height, :width].astype(np.float32)
    middle_y, middle_x = centre or (height / 2, width / 2)
    distance = np.hypot(y - middle_y, x - middle_x)
    radius = max(9 * spot, 20)
    facing = np.sqrt(np.clip(1 - (distance / radius) ** 2, 0, 1))[..., None]
    red, green = np.float32([0.45, 0.05, 0.04]), np.float32([0.04, 0.09, 0.05])
    light = np.where(facing > 0, red * (0.35 + 0.65 * facing), green)
    if glare:
        light += 3 * np.exp(-((distance / spot) ** 2))[..., None]
    return np.rint(255 * light.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


def white_text():
    sign = Image.new("RGB", (320, 160), (20, 60, 140))
    for top, size in ((8, 40), (62, 24), (100, 16)):
        ImageDraw.Draw(sign).text((10, top), "Exit 42 Main Street", "white", ImageFont.load_default(size))
    return np.asarray(sign)


def psnr(first, second):
    return -10 * np.log10(np.mean((first / 255 - second / 255) ** 2) + 1e-12)


def save(path, pixels=None, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(ball() if pixels is None else pixels).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.array(image)


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def forcing_the_middle(height, width):
    """Options that make `remove` change a picture that has no glare."""
    mask = np.zeros((height, width), np.uint8)
    mask[height // 3 : height // 2, width // 3 : width // 2] = 255
    return "--force", save("force.png", mask)
