"""Crops of partly labelled real pictures as training pairs, so that a restorer meets real highlights."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from deglare.data.corpus import Corpus, load_labelled
from deglare.data.labels import GLARE, NOT_GLARE, UNKNOWN, Regions, dilated, prominence
from deglare.data.pairs import Pairs

HALO = 12
"""Pixels around a highlight's outline that it may still brighten."""
MASK_SET_SHARE = 0.2

Loader = Callable[[], tuple[NDArray[np.uint8], Regions]]


class LabelledCrops:
    """From the labelled photos, and from the data sets that have only masks."""

    def __init__(self, corpus: Corpus, size: int) -> None:
        self._size = size
        photos = [each for each in corpus.photos if each.is_labelled and not each.is_held_out]
        samples = [each for dataset in corpus.sets for each in dataset.samples if not each.diffuse]
        self.loaders: list[Loader] = [photo.load for photo in photos]
        self.loaders += [partial(load_labelled, sample) for sample in samples]
        chances = np.array([2 + 4 * sum(spot.is_glare for spot in photo.spots) for photo in photos], float)
        per_sample = (MASK_SET_SHARE * chances.sum() or 1) / (len(samples) or 1)
        self._chances = np.append(chances, [per_sample] * len(samples))

    def draw(self, count: int, rng: np.random.Generator) -> Tensor:
        """`count` pairs, as `Pairs` packs them."""
        chosen = rng.choice(len(self.loaders), count, p=self._chances / self._chances.sum())
        return torch.cat([_as_pair(*self._crop(self.loaders[number], rng)).packed for number in chosen])

    def _crop(self, load: Loader, rng: np.random.Generator) -> tuple[NDArray[np.uint8], Regions]:
        (pixels, regions), size = load(), self._size
        places = np.argwhere(regions == regions.max())
        side = min(round(size * max(regions.shape) / rng.uniform(320, 512)), *regions.shape)
        corner = places[rng.integers(len(places))] - rng.uniform(0.2, 0.8, 2) * side
        top, left = corner.clip(0, np.array(regions.shape) - side).astype(int)
        window = np.s_[top : top + side, left : left + side]
        sharpness = cv2.INTER_CUBIC if side < size else cv2.INTER_AREA
        crop = cv2.resize(pixels[window], (size, size), interpolation=sharpness)
        outlines = cv2.resize(regions[window], (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
        return np.asarray(crop, np.uint8), np.asarray(outlines, np.uint8)


def _as_pair(pixels: NDArray[np.uint8], regions: Regions) -> Pairs:
    """Under glare the truth is unknown, so `diffuse` is only a ceiling there: an inpainting, of weight 0."""
    glare, other = regions == GLARE, regions == NOT_GLARE
    ceiling = np.minimum(pixels, cv2.inpaint(pixels, dilated(glare, 3).view(np.uint8), 3, cv2.INPAINT_TELEA))
    # What does not stand out is seldom glare, even without a label.
    plain = (regions == UNKNOWN) & ~dilated(prominence(pixels) > 0.2, 3)
    clean = np.maximum(other, 0.2 * plain)
    maps = (glare, np.maximum(glare, clean), clean * ~dilated(glare, HALO))
    mask, mask_weight, loss_weight = (torch.tensor(each, dtype=torch.float)[None, None] for each in maps)
    image, diffuse = (torch.from_numpy(each).permute(2, 0, 1)[None] / 255 for each in (pixels, ceiling))
    return Pairs.pack(
        image, diffuse, image - diffuse, mask=mask, mask_weight=mask_weight, loss_weight=loss_weight
    )
