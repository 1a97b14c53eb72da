"""A detector's batches: the teacher's, from cached features, and the student's, with the teacher's maps."""

import zlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from deglare.data.corpus import Corpus
from deglare.data.photo_files import SHORTEST_SIDE
from deglare.networks.base import Detector, Network
from deglare.networks.devices import has_bfloat16
from deglare.training.augmentation import augmented
from deglare.training.detector_examples import (
    Cells,
    Example,
    photo_example,
    real_examples,
    synthetic_examples,
)
from deglare.training.feature_cache import FeatureCache
from deglare.training.monitor import Report
from deglare.training.recipe import Recipe

SHARES = {"glare": 28, "other spots": 12, "glare-free": 16, "unlabelled": 22, "data set": 14, "synthetic": 18}
MOST_SCENES, MOST_CACHED_SCENES = 6144, 3072
GRAY_EVERY, GRAY_EMPHASIS = 8, 2
MOST_EMPHASIS = 3
"""On a mined picture. More would stress the wrong labels."""
FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class MapBatch:
    image: Tensor
    maps: Tensor
    """N x 2 x H/4 x W/4: the weight for glare, and the weight against it."""
    features: Tensor | None = None
    embedding: Tensor | None = None
    """A teacher's, and then a channel that says where it is known."""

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
        network: Network,
        device: torch.device,
        process: int,
        cache: FeatureCache | None,
        teacher: Teacher | None,
    ) -> None:
        self._recipe, self._device, self._process, self._cache = recipe, device, process, cache
        self.steps = recipe.length
        scenes = min(MOST_CACHED_SCENES if cache else MOST_SCENES, recipe.length * recipe.batch_size)
        self._examples = [*real_examples(corpus, unlabelled=bool(teacher))]
        self._examples += synthetic_examples(corpus, scenes, recipe.seed, device)
        if cache:
            photos = [each for each in self._examples if each.group not in ("data set", "synthetic")]
            self._examples += [each.in_gray() for each in photos if int(each.digest, 16) % GRAY_EVERY == 0]
        if teacher:
            self._teach(teacher)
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
        if recipe.mines:
            chances *= self._difficulties(network)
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
        image, maps, last = (torch.stack(parts).to(self._device) for parts in zip(*crops, strict=True))
        return MapBatch(image / 255, maps, *((last, None) if self._cache else (None, last)))

    def _augmented(self, example: Example, rng: np.random.Generator) -> tuple[Tensor, ...]:
        pixels, maps, embedding = augmented(example, self._recipe.crop_size, rng)
        return _planes(pixels), _planes(maps), _planes(embedding)

    def _teach(self, teacher: Teacher) -> None:
        moments = []
        for number, example in enumerate(self._examples):
            if example.group != "synthetic":
                probability, embedding = self._read(teacher.network, example, teacher.cache)
                assert embedding is not None
                moments.append([embedding.mean((0, 1)), np.square(embedding).mean((0, 1))])
                is_dense = example.group in ("glare-free", "data set")
                taught = example if is_dense else example.taught(probability)
                self._examples[number] = replace(taught, embedding=embedding.astype(np.float16))
        if moments:
            mean, square = np.mean(moments, 0)
            for known in (each.embedding for each in self._examples if each.embedding is not None):
                known[:] = (known - mean) / np.sqrt(square - mean**2 + 1e-6)

    def _difficulties(self, network: Network) -> NDArray[np.float64]:
        """Each picture's weighted error, against the mean of its group."""
        errors = np.zeros(len(self._examples))
        network.eval()
        for number, example in enumerate(self._examples):
            glare, other = np.moveaxis(example.maps, 2, 0)
            weight = glare + other
            probability = self._read(network, example, None)[0]
            errors[number] = (weight * (probability - glare / (weight + 1e-9)) ** 2).sum() + 1e-6
        network.train()
        groups = np.array([example.group for example in self._examples])
        for group in set(groups):
            relative = errors[groups == group] / errors[groups == group].mean()
            emphasis = np.minimum(0.3 + 0.7 * relative, MOST_EMPHASIS)
            errors[groups == group] = emphasis / emphasis.mean()
        return errors

    def _cut(self, example: Example, rng: np.random.Generator) -> tuple[Tensor, ...]:
        assert self._cache
        view, token = example.view(), Detector.EMBEDDING_STRIDE
        side = min(self._recipe.crop_size, SHORTEST_SIDE) // token
        corner = [int(rng.integers(length // token - side + 1)) for length in view.shape[:2]]

        def window(step: int) -> tuple[slice, ...]:
            return tuple(slice(start * step, (start + side) * step) for start in corner)

        pixels, maps = view[window(token)], example.maps[window(token // Detector.STRIDE)]
        return _planes(pixels), _planes(maps), self._cache.of(example, *window(1))[0]

    @torch.no_grad()
    def _read(
        self, network: Network, example: Example, cache: FeatureCache | None
    ) -> tuple[Cells, Cells | None]:
        """The network's probability, and its embedding with the channels last."""
        assert isinstance(network, Detector)
        image = _planes(example.view())[None].to(self._device) / 255
        with torch.autocast(self._device.type, torch.bfloat16, enabled=has_bfloat16(self._device)):
            logits, embedding = network.read(image, cache.of(example) if cache else None)
        cells = None if embedding is None else embedding[0].movedim(0, 2).float().cpu().numpy()
        return logits[0, 0].sigmoid().cpu().numpy(), cells

    def report(self, network: Network) -> Report:
        """How well it tells the held-out glare spots from the other bright spots."""
        scores: tuple[list[float], list[float]] = [], []
        for example in self._held_out:
            if example.group != "glare-free":
                probability = self._read(network, example, self._cache)[0]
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
