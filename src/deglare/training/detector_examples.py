"""What a detector learns from: whole pictures, each with a target and a loss weight for every 4 x 4 cell."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from deglare.data.corpus import Corpus, load_labelled, regions_from_glare
from deglare.data.labels import GLARE, NOT_GLARE, UNKNOWN, Photo, Regions, dilated, prominence
from deglare.data.photo_files import SHORTEST_SIDE, detector_view
from deglare.data.synthesis.synthesizer import Synthesizer
from deglare.networks.base import Detector

MAX_PHOTOS, MAX_SAMPLES = 30_000, 1000
"""In all, and of each data set. A picture takes 0.2 MB."""
CLASS_WEIGHT = 6
"""The most that one picture's glare, or the rest of it, or a teacher's map of it, can weigh."""
DENSE_WEIGHT = 2.5
"""On a whole picture's clean pixels. They share their weight among many, and a wide mistake spoils most."""

Cells = NDArray[np.float32]


@dataclass(frozen=True)
class Example:
    jpeg: bytes
    """The view, in a seventh of the memory."""
    digest: str
    """Of the view."""
    is_gray: bool
    maps: Cells
    """H/4 x W/4 x 2: the weight for glare, and the weight against it."""
    group: str
    """What kind of evidence it is."""
    source: str
    """Its folder or data set."""
    embedding: NDArray[np.float16] | None = None
    """H/16 x W/16 x C: a teacher's."""

    @classmethod
    def of(cls, view: NDArray[np.uint8], regions: Regions, group: str, source: str) -> Self:
        glare, other = (_cells(regions == label, view) for label in (GLARE, NOT_GLARE))
        # A guide may spill a little, since the restorer finds the exact mask.
        other *= ~dilated(glare > 0, 2) * (0.04 + _salience(view))
        against = _balanced(other) * (1 if group in ("glare", "other spots") else DENSE_WEIGHT)
        return cls(*_stored(view), np.dstack([_balanced(np.minimum(2 * glare, 1)), against]), group, source)

    def view(self) -> NDArray[np.uint8]:
        """H x W x 3."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)

    def in_gray(self) -> Self:
        return type(self)(*_stored(as_gray(self.view())), self.maps, self.group, self.source)

    def taught(self, probability: Cells) -> Self:
        """With a teacher's opinion added, wherever the labels are silent."""
        weight = (0.08 + _salience(self.view()) + probability) * (self.maps.sum(2) == 0)
        weight *= 2 * CLASS_WEIGHT / max(weight.sum(), 100)
        return replace(self, maps=self.maps + weight[..., None] * np.dstack([probability, 1 - probability]))


def _stored(view: NDArray[np.uint8]) -> tuple[bytes, str, bool]:
    options = (
        cv2.IMWRITE_JPEG_QUALITY,
        96,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    )
    jpeg = cv2.imencode(".jpg", view, options)[1]
    digest = hashlib.sha256(view[::3].tobytes() + str(view.shape).encode()).hexdigest()[:24]
    return jpeg.tobytes(), digest, bool(np.ptp(view[::16, ::16], axis=2).max() < 4)


def as_gray(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def _cells(values: NDArray[Any], view: NDArray[np.uint8]) -> Cells:
    size = [side // Detector.STRIDE for side in view.shape[1::-1]]
    return np.asarray(cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA), np.float32)


def _salience(view: NDArray[np.uint8]) -> Cells:
    """High where a mistake would show: on what stands out, and on what is nearly white."""
    white = _cells(view[..., 1], view) / 255
    return np.asarray(np.maximum(_cells(prominence(view), view), 0.5 * white**3), np.float32)


def _balanced(weights: Cells) -> Cells:
    """So that a glint counts nearly as much as a wide patch, and no picture drowns the others."""
    _, patches = cv2.connectedComponents((weights > 0).view(np.uint8))
    masses = np.bincount(patches.ravel(), weights.ravel()).clip(1e-6)
    weights = weights * (masses**-0.7).astype(np.float32)[patches]
    return np.asarray(weights * min(1, CLASS_WEIGHT / max(weights.sum(), 1e-6)), np.float32)


def photo_example(photo: Photo) -> Example:
    pixels, regions = photo.load()
    group = {GLARE: "glare", NOT_GLARE: "other spots", UNKNOWN: "unlabelled"}[int(regions.max())]
    group = "glare-free" if photo.glare_free and group != "glare" else group
    return Example.of(detector_view(pixels), regions, group, photo.name.rpartition("/")[0])


def real_examples(corpus: Corpus, *, unlabelled: bool) -> Iterator[Example]:
    photos = [each for each in corpus.photos if (unlabelled or each.is_labelled) and not each.is_held_out]
    yield from map(photo_example, photos[:: 1 + len(photos) // MAX_PHOTOS])
    for number, dataset in enumerate(corpus.sets):
        for index, sample in enumerate(dataset.samples[:: 1 + len(dataset.samples) // MAX_SAMPLES]):
            pixels, regions = load_labelled(sample)
            yield Example.of(detector_view(pixels), regions, "data set", str(number))
            # The same thing without its glare, or a detector would learn the thing.
            if sample.diffuse and index % 2:
                pixels, regions = load_labelled(replace(sample, input=sample.diffuse, specular=None))
                yield Example.of(detector_view(pixels), regions, "data set", f"{number}, truth")


def synthetic_examples(corpus: Corpus, count: int, seed: int, device: torch.device) -> Iterator[Example]:
    # Over photos that hold glare, rendered glare alone would be marked, and real glare called clean.
    backdrops = [photo for photo in corpus.photos if photo.glare_free and not photo.is_held_out]
    synthesizer = Synthesizer(Corpus(backdrops or corpus.photos), SHORTEST_SIDE, device)
    for first in range(0, count, 128):
        pairs = synthesizer.draw(min(128, count - first), seed, first)
        glare, weights = pairs.specular.mean(1).cpu().numpy(), pairs.loss_weight[:, 0].cpu().numpy()
        regions = regions_from_glare(glare, pairs.image.mean(1).cpu().numpy()) * (weights > 0.9)
        views = pairs.packed[:, :3].movedim(1, 3).contiguous().cpu().numpy()
        for view, labels in zip(views, regions, strict=True):
            yield Example.of(view, labels, "synthetic", "")
