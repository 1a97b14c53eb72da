"""Crops of pairs in the form of SHIQ (Fu et al. 2021): input, diffuse, specular and mask, all with glare."""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from deglare.data.layouts import SHIQ_LAYERS
from deglare.data.masks import derive_mask
from deglare.data.shots.truth import Pair, Shot
from deglare.data.writing import write_png
from deglare.files import atomic_path

SIDE = 200
STRIDE = 16
"""Pixels between two crops of one shot, at least."""
LEAST_HIGHLIGHT, MOST_HIGHLIGHT = 0.001, 0.5
"""Shares of a crop. With more than the second, too little of the surface is left to restore it from."""
SOURCES_FILE = "sources.json"


class Crop(NamedTuple):
    shot: str
    x: int
    y: int
    image: Shot
    diffuse: Shot


def choose_crops(pairs: Iterable[Pair], count: int) -> list[Crop]:
    """`count` of the crops that hold glare, or all if there are fewer. The same pairs give the same crops."""
    rng = np.random.default_rng(0)

    def drawn() -> Iterator[tuple[float, Crop]]:
        for pair in pairs:
            corners = _corners_with_glare(pair)
            for lot, (y, x) in heapq.nsmallest(count, zip(rng.random(len(corners)), corners, strict=True)):
                # Copies, so that a crop does not keep its whole shot in memory.
                image, diffuse = (each[y : y + SIDE, x : x + SIDE].copy() for each in (pair.shot, pair.truth))
                yield lot, Crop(pair.name, x, y, image, diffuse)

    chosen = heapq.nsmallest(count, drawn(), key=lambda each: each[0])
    return sorted((crop for _, crop in chosen), key=lambda crop: crop[:3])


def _corners_with_glare(pair: Pair) -> list[list[int]]:
    shot, truth = (each.mean(2, dtype=np.float32) / 255 for each in (pair.shot, pair.truth))
    sums = cv2.integral(derive_mask(shot - truth, truth).view(np.uint8))
    areas = sums[SIDE:, SIDE:] - sums[SIDE:, :-SIDE] - sums[:-SIDE, SIDE:] + sums[:-SIDE, :-SIDE]
    shares = areas[::STRIDE, ::STRIDE] / SIDE**2
    corners = STRIDE * np.argwhere((shares >= LEAST_HIGHLIGHT) & (shares <= MOST_HIGHLIGHT))
    return list(corners.tolist())


def otsu_mask(specular: Shot) -> NDArray[np.uint8]:
    """As SHIQ's masks are made: Otsu's threshold, and again on what lies above it."""
    gray = np.rint(specular.mean(2)).astype(np.uint8)
    mask = np.ones(gray.shape, bool)
    for _ in range(2):
        if np.ptp(gray[mask]):
            mask = gray > cv2.threshold(gray[mask], 0, 255, cv2.THRESH_OTSU)[0]
    return np.asarray(mask * 255, np.uint8)


@dataclass
class QuadrupleWriter:
    folder: Path
    sources: dict[str, dict[str, str | int]] = field(default_factory=dict)

    def write(self, crop: Crop, split: str, stack: str) -> None:
        name, specular = f"{len(self.sources) + 1:05d}", crop.image - crop.diffuse
        layers = {
            "input": crop.image,
            "diffuse": crop.diffuse,
            "specular": specular,
            "mask": otsu_mask(specular),
        }
        for letter, layer in SHIQ_LAYERS.items():
            write_png(layers[layer].squeeze(), self.folder / split / f"{name}_{letter}.png")
        self.sources[name] = {"split": split, "stack": stack, "shot": crop.shot, "x": crop.x, "y": crop.y}

    def write_sources(self) -> None:
        with atomic_path(self.folder / SOURCES_FILE) as partial:
            partial.write_text(json.dumps(self.sources))
