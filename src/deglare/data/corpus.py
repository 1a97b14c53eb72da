"""All that a run learns from: photos with their labels, and data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deglare.data.labels import GLARE, NOT_GLARE, UNKNOWN, Photo, Regions, is_corpus, open_photos
from deglare.data.layouts import DataSet, find_dataset, open_dataset
from deglare.data.samples import Sample
from deglare.media.encoding import with_channels

VISIBLE, INVISIBLE = 0.025, 0.012
"""Glare, as a share of white, that a detector must find on black, and that it must not."""
WEBER = 0.12
"""Of the picture's brightness, which adds to `VISIBLE`. A slight veil on a pale plate looks like lighting."""


@dataclass(frozen=True)
class Corpus:
    photos: Sequence[Photo] = ()
    sets: Sequence[DataSet] = ()

    @classmethod
    def open(cls, data: Path | None, pairs: Sequence[Path] = ()) -> Self:
        """`data` is a folder of photos, one with photos/ beside labels/ or pairs/, or a data set."""
        sets = [open_dataset(folder, "train") for folder in pairs]
        if data is None:
            return cls((), sets)
        if is_corpus(data):
            below = sorted(folder for folder in data.glob("pairs/[!.]*") if folder.is_dir())
            return cls(open_photos(data), [*(open_dataset(folder, "train") for folder in below), *sets])
        dataset = find_dataset(data, "train")
        return cls((), [dataset, *sets]) if dataset else cls(open_photos(data), sets)


def regions_from_glare(glare: NDArray[np.float32], brightness: NDArray[np.float32]) -> Regions:
    is_visible = glare > VISIBLE + WEBER * brightness
    return np.select([is_visible, glare < INVISIBLE], [GLARE, NOT_GLARE], UNKNOWN).astype(np.uint8)


def load_labelled(sample: Sample) -> tuple[NDArray[np.uint8], Regions]:
    """A data set's sample, as `Photo.load` gives a photo."""
    layers = sample.load()
    pixels = np.rint(np.moveaxis(with_channels(layers.image, 3), 0, 2) * 255).astype(np.uint8, order="C")
    if layers.specular is None:
        return pixels, np.where(layers.mask, GLARE, NOT_GLARE).astype(np.uint8)
    return pixels, regions_from_glare(layers.specular.mean(0), layers.image.mean(0))
