"""A student's crops: each another framing, light and camera for one of its pictures."""

import string
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.networks.base import Detector
from deglare.training.detector_examples import Cells, Example, as_gray

GRAY_SHARE = 0.3
"""Most gray training photos hold no glare. With fewer gray crops, gray alone would mean "not glare"."""
LETTERS, CAPTION_WEIGHT = string.ascii_letters + string.digits * 3 + " :/.-", 3

Picture = NDArray[np.uint8]


def augmented(example: Example, size: int, rng: np.random.Generator) -> tuple[Picture, Cells, Cells]:
    """A crop, its maps, and its embedding with a last channel that says where that is known."""
    zoom = np.exp(rng.uniform(-0.35, 0.4) + rng.uniform(-0.08, 0.08, 2)) * [rng.choice([-1, 1]), 1]
    angle = rng.normal(0, 0.06) + rng.choice(4, p=[0.62, 0.16, 0.06, 0.16]) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    view = example.view()
    sides = np.array(view.shape[1::-1])
    centre = sides / 2 + rng.uniform(-0.55, 0.55, 2) * np.abs(sides - size / np.abs(zoom))
    border = cv2.BORDER_CONSTANT if rng.random() < 0.3 else cv2.BORDER_REFLECT

    def warped(layer: NDArray[Any], step: int) -> NDArray[Any]:
        shift = centre / step - 0.5 - turn @ np.full(2, size / step / 2 - 0.5)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(layer, np.c_[turn, shift], (size // step,) * 2, None, flags, border)

    stride, token = Detector.STRIDE, Detector.EMBEDDING_STRIDE
    pixels, maps = _photographed(warped(view, 1), example.is_gray, rng), warped(example.maps, stride)
    if rng.random() < 0.15:
        pixels, maps = _captioned(pixels, maps, rng)
    embedding = np.zeros((size // token, size // token, Detector.EMBEDDING + 1), np.float32)
    if (known := example.embedding) is not None:
        embedding = warped(np.dstack([known, np.ones(known.shape[:2], np.float32)]), token)
    if rng.random() < 0.12:
        # Cut out on black, as most pairs are. That alone must not suggest glare.
        inside = _hills(5, size, rng) > 0
        pixels, maps = pixels * inside[..., None], maps * inside[::stride, ::stride, None]
        embedding[..., -1] *= inside[token // 2 :: token, token // 2 :: token]
    return pixels, maps, embedding


def _photographed(pixels: Picture, is_gray: bool, rng: np.random.Generator) -> Picture:
    if rng.random() < 0.2:
        # Pools of light and shadows scale what is there, whereas a veil adds to it.
        pool = np.tanh(_hills(4, len(pixels), rng) * rng.uniform(0.7, 4)) * rng.uniform(0.1, 0.35) + 0.85
        pixels = np.asarray(cv2.multiply(pixels, cv2.merge([pool] * 3), dtype=cv2.CV_8U), np.uint8)
    exposure = rng.uniform(*((0.35, 0.9), (0.9, 1.1), (1.1, 1.45))[rng.choice(3, p=[0.15, 0.65, 0.2])])
    # Machine-vision cameras often store linear values.
    is_linear = rng.random() < 0.12 and pixels[::8, ::8].mean() > 60
    tone = np.linspace(0, 1, 256)[:, None] ** (rng.uniform(1.5, 2.4) if is_linear else rng.lognormal(0, 0.2))
    curves = (255 * tone * exposure * rng.uniform(0.95, 1.05, 3)).clip(0, 255).astype(np.uint8)
    pixels = np.asarray(cv2.LUT(pixels, curves[:, None]), np.uint8)
    if rng.random() < GRAY_SHARE or is_gray:
        # A single band, as from a drone's camera, or an ordinary gray picture.
        pixels = pixels[..., [rng.integers(3)] * 3] if rng.random() < 0.3 else as_gray(pixels)
    if rng.random() < 0.5:
        # Warping blurs, whereas a shrunk camera file is crisp.
        amount, soft = rng.uniform(0.3, 1.2), cv2.GaussianBlur(pixels, (3, 3), 0)
        pixels = np.asarray(cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), np.uint8)
    return pixels


def _captioned(pixels: Picture, maps: Cells, rng: np.random.Generator) -> tuple[Picture, Cells]:
    """With pale lettering, such as a time stamp. On something glossy, it looks much like a row of glints."""
    size = len(pixels)
    ink = np.zeros((2 * size, 2 * size), np.uint8)
    for _ in range(rng.integers(1, 4)):
        text = "".join(rng.choice(list(LETTERS), rng.integers(2, 12)))
        corner, scale = rng.integers([size * 3 // 2, 2 * size]).tolist(), rng.uniform(0.35, 1.3)
        cv2.putText(ink, text, corner, int(rng.choice([0, 2, 3])), scale, 255, 1 + int(scale), cv2.LINE_AA)
    cover = cv2.resize(ink, (size, size), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
    lettered = (pixels + cover * (rng.uniform(190, 255) - pixels.astype(np.float32))).astype(np.uint8)
    cells = cv2.resize(cover, maps.shape[1::-1], interpolation=cv2.INTER_AREA) * (
        maps[..., 0] <= maps[..., 1]
    )
    against = cells * (CAPTION_WEIGHT / max(cells.sum(), 5))
    return lettered, maps + np.dstack([0 * against, against])


def _hills(count: int, size: int, rng: np.random.Generator) -> Cells:
    """Smooth noise about 0, with `count` hills and valleys across."""
    heights = rng.normal(size=(count, count)).astype(np.float32)
    hills = cv2.resize(heights - heights.mean(), (size, size), interpolation=cv2.INTER_CUBIC)
    return np.asarray(hills, np.float32)
