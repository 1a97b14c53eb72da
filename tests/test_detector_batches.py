from dataclasses import replace

import numpy as np
import torch
from pictures import save

from deglare.data.corpus import Corpus, regions_from_glare
from deglare.data.labels import GLARE, NOT_GLARE, UNKNOWN, Photo
from deglare.networks.base import Detector
from deglare.training.augmentation import augmented
from deglare.training.detector_batches import DetectorBatches
from deglare.training.detector_examples import Example
from deglare.training.recipes import RECIPES


def test_a_slight_veil_counts_as_glare_only_on_a_dark_surface():
    glare, brightness = np.float32([[0.05, 0.05, 0.2, 0.005], [0.1, 0.7, 0.7, 0.1]])
    assert regions_from_glare(glare, brightness).tolist() == [GLARE, UNKNOWN, GLARE, NOT_GLARE]


def test_maps_and_embedding_move_with_the_pixels():
    view = np.zeros((256, 320, 3), np.uint8)
    view[48:176, 32:144] = 255
    example = Example.of(view, view[..., 0], "glare", "")
    embedding = np.repeat(view[8::16, 8::16, :1] / 255, Detector.EMBEDDING, 2).astype(np.float16)
    for seed in range(12):
        pixels, maps, moved = augmented(
            replace(example, embedding=embedding), 256, np.random.default_rng(seed)
        )
        lit = (pixels.max(2) > 8).reshape(16, 16, 16, 16).mean((1, 3))
        known = moved[..., -1] > 0.99
        assert np.abs(lit - moved[..., 0])[known].mean() < 0.1
        assert np.abs(lit - (maps[..., 0] > 0).reshape(16, 4, 16, 4).mean((1, 3))).mean() < 0.1


def test_a_caption_is_labelled_as_not_glare():
    blank = Example.of(np.zeros((256, 256, 3), np.uint8), np.zeros((256, 256), np.uint8), "unlabelled", "")
    crops = [augmented(blank, 256, np.random.default_rng(seed)) for seed in range(40)]
    captioned = [(pixels, maps) for pixels, maps, _ in crops if pixels.max() > 100]
    assert captioned
    for pixels, maps in captioned:
        assert not maps[..., 0].any()
        assert (maps[..., 1][pixels[2::4, 2::4, 0] > 100] > 0).all()


class Brightness(Detector):
    def read(self, image, features=None):
        return 20 * image[:, :1, ::4, ::4] - 10, None


def test_mining_shows_more_of_the_pictures_that_the_detector_gets_wrong(tmp_path):
    photos = [
        Photo(save(tmp_path / f"{level}.png", np.full((64, 64, 3), level, np.uint8)), "a", glare_free=True)
        for level in (0, 250)
    ]

    def share_of_black(mines):
        recipe = replace(RECIPES["detector"], mines=mines, length=1, batch_size=8, crop_size=32)
        batches = DetectorBatches(Corpus(photos), recipe, Brightness(), torch.device("cpu"), 0, None, None)
        return np.mean([crop.median() == 0 for step in range(30) for crop in batches.at(step).image])

    assert share_of_black(True) < 0.7 * share_of_black(False)
