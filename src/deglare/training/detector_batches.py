"""A detector's batches: the teacher's, from cached features, and the student's, with the teacher's maps."""

import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from deglare.data.corpus import Corpus
from deglare.networks.base import Detector, Network
from deglare.training.detector_examples import (
    Example,
    as_gray,
    photo_example,
    real_examples,
    synthetic_examples,
)
from deglare.training.feature_cache import FeatureCache
from deglare.training.monitor import Report
from deglare.training.recipe import Recipe

SHARES = {"glare": 30, "other spots": 16, "glare-free": 16, "unlabelled": 18, "data set": 16, "synthetic": 12}
MOST_SCENES = 2048
GRAY_EVERY, GRAY_EMPHASIS = 8, 3
FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class MapBatch:
    image: Tensor
    maps: Tensor
    """N x 2 x H/4 x W/4: the weight for glare, and the weight against it."""
    features: Tensor | None = None

    def with_channels(self, channels: int) -> Self:
        return self


@dataclass(frozen=True)
class Teacher:
    network: Network
    cache: FeatureCache


class DetectorBatches:
    """With a `cache`, crops are cut from cached features, so they cannot be augmented."""

    def __init__(
        self,
        corpus: Corpus,
        recipe: Recipe,
        device: torch.device,
        process: int,
        cache: FeatureCache | None,
        teacher: Teacher | None,
    ) -> None:
        self._recipe, self._device, self._process, self._cache = recipe, device, process, cache
        self.steps = recipe.length
        scenes = min(MOST_SCENES, recipe.length * recipe.batch_size)
        self._examples = [*real_examples(corpus, unlabelled=bool(teacher))]
        self._examples += synthetic_examples(corpus, scenes, recipe.seed, device)
        if cache:
            photos = [each for each in self._examples if each.group not in ("data set", "synthetic")]
            self._examples += [each.in_gray() for each in photos[::GRAY_EVERY]]
        for number, example in enumerate(self._examples):
            if teacher and example.group in ("glare", "other spots", "unlabelled"):
                probability = self._probability(teacher.network, example, teacher.cache)
                self._examples[number] = example.taught(probability)
        # Within a group, a small source counts for more than its size.
        sizes = Counter((example.group, example.source) for example in self._examples)
        totals = Counter[str]()
        for (group, _), size in sizes.items():
            totals[group] += round(100 * size**0.5)
        chances = np.array(
            [SHARES[e.group] * sizes[e.group, e.source] ** -0.5 / totals[e.group] for e in self._examples]
        )
        # Without colour, a bright scratch looks most like glare.
        chances *= [GRAY_EMPHASIS if e.group == "glare-free" and e.is_gray else 1 for e in self._examples]
        self._chances = chances / chances.sum()
        self._held_out = [photo_example(photo) for photo in corpus.photos if photo.is_held_out]
        # Not of the labels, so that more can be added to a run where it is unsure.
        names = [photo.name for photo in corpus.photos] + [str(len(each.samples)) for each in corpus.sets]
        self.fingerprint = f"{len(corpus.photos)}:{zlib.crc32(' '.join(names).encode()):08x}"
        groups = Counter(example.group for example in self._examples)
        self.description = "pictures: " + ", ".join(f"{count} {group}" for group, count in groups.items())

    def at(self, step: int) -> MapBatch:
        rng = np.random.default_rng([self._recipe.seed, self._process, step])
        chosen = rng.choice(len(self._examples), self._recipe.batch_size, p=self._chances)
        crop = self._cut if self._cache else self._augmented
        crops = [crop(self._examples[number], rng) for number in chosen]
        image, maps, *features = (torch.stack(parts).to(self._device) for parts in zip(*crops, strict=True))
        return MapBatch(image / 255, maps, *features)

    def _cut(self, example: Example, rng: np.random.Generator) -> tuple[Tensor, ...]:
        assert self._cache
        layers = (_planes(example.view), _planes(example.maps), self._cache.of(example.view)[0])
        token = len(example.view) // layers[2].shape[1]
        side = min(self._recipe.crop_size, 256) // token
        top, left = (int(rng.integers(length - side + 1)) for length in layers[2].shape[1:])
        return tuple(
            layer[:, top * step : (top + side) * step, left * step : (left + side) * step]
            for layer, step in zip(layers, (token, token // Detector.STRIDE, 1), strict=True)
        )

    def _augmented(self, example: Example, rng: np.random.Generator) -> tuple[Tensor, ...]:
        size, stride = self._recipe.crop_size, Detector.STRIDE
        zoom = np.exp(rng.uniform(-0.4, 0.3) + rng.uniform(-0.08, 0.08, 2)) * [rng.choice([-1, 1]), 1]
        angle = rng.normal(0, 0.06) + rng.choice(4, p=[0.56, 0.18, 0.08, 0.18]) * np.pi / 2
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
        sides = np.array(example.view.shape[1::-1])
        centre = sides / 2 + rng.uniform(-0.55, 0.55, 2) * np.abs(sides - size / np.abs(zoom))
        border = cv2.BORDER_CONSTANT if rng.random() < 0.3 else cv2.BORDER_REFLECT

        def warped(layer: NDArray[Any], step: int) -> NDArray[Any]:
            shift = centre / step - 0.5 - turn @ np.full(2, size / step / 2 - 0.5)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(layer, np.c_[turn, shift], (size // step,) * 2, None, flags, border)

        exposure = rng.uniform(*((0.35, 0.9), (0.9, 1.1), (1.1, 1.45))[rng.choice(3, p=[0.15, 0.65, 0.2])])
        tone = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.22))
        curves = (255 * tone * exposure * rng.uniform(0.95, 1.05, 3)).clip(0, 255).astype(np.uint8)
        pixels = np.asarray(cv2.LUT(warped(example.view, 1), curves[:, None]), np.uint8)
        if rng.random() < 0.15 or example.is_gray:
            # A single band, as from a drone's camera, or an ordinary gray picture.
            pixels = pixels[..., [rng.integers(3)] * 3] if rng.random() < 0.4 else as_gray(pixels)
        if rng.random() < 0.4:
            # Warping blurs, whereas a shrunk camera file is crisp.
            amount = rng.uniform(0.3, 1.2)
            soft = cv2.GaussianBlur(pixels, (3, 3), 0)
            pixels = np.asarray(cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0), np.uint8)
        maps = warped(example.maps, stride)
        if rng.random() < 0.15:
            # Cut out on black, as most pairs are. That alone must not suggest glare.
            hills = cv2.resize(
                rng.normal(size=(5, 5)).astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC
            )
            inside = hills > np.median(hills)
            pixels, maps = pixels * inside[..., None], maps * inside[::stride, ::stride, None]
        return _planes(pixels), _planes(maps)

    @torch.no_grad()
    def _probability(
        self, network: Network, example: Example, cache: FeatureCache | None
    ) -> NDArray[np.float32]:
        assert isinstance(network, Detector)
        image = _planes(example.view)[None].to(self._device) / 255
        logits = network.logits(image, cache.of(example.view) if cache else None)
        return logits[0, 0].sigmoid().cpu().numpy()

    def report(self, network: Network) -> Report:
        """How well it tells the held-out glare spots from the other bright spots."""
        scores: tuple[list[float], list[float]] = [], []
        for example in self._held_out:
            if example.group != "glare-free":
                probability = self._probability(network, example, self._cache)
                for found, weights in zip(scores, np.moveaxis(example.maps, 2, 0), strict=True):
                    count, patches = cv2.connectedComponents((weights > 0).view(np.uint8))
                    found += [float(probability[patches == patch].max()) for patch in range(1, count)]
        if not all(scores):
            return Report({})
        glare, other = map(np.array, scores)
        threshold = float(np.quantile(other, 1 - FALSE_ALARMS))
        figures = {"auc": (glare[:, None] > other).mean(), "recall": (glare > threshold).mean()}
        return Report({f"held_out/{name}": float(value) for name, value in figures.items()})


def _planes(pixels: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(pixels)).permute(2, 0, 1)
