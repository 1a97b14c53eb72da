"""Floors for the default model on real photos. The model card has the full scores."""

import numpy as np
import pytest
from conftest import SHARED
from pictures import load, psnr

from deglare.media.images import read_picture

REAL = SHARED / "data/real"
pytestmark = pytest.mark.skipif(not REAL.is_dir(), reason="needs ../shared")


def inputs(name):
    return sorted((REAL / name / "input").iterdir())


def changed_percent(result):
    return 100 * (np.atleast_3d(result.specular)[::3, ::3].mean(2) > 12).mean()


@pytest.mark.parametrize(
    ("name", "mean", "worst"),
    [("clean-camera", 0.1, 0.5), ("clean-scratches", 0.3, 5), ("clean-outdoor", 0.2, 2)],
)
def test_photos_without_glare_are_left_alone(remover, name, mean, worst):
    shares = [changed_percent(remover(path)) for path in inputs(name)]
    assert np.mean(shares) <= mean
    assert max(shares) <= worst


def test_a_single_band_is_as_safe_as_colour(remover):
    bands = (np.atleast_3d(read_picture(path).pixels)[..., -1] for path in inputs("clean-outdoor"))
    assert np.mean([changed_percent(remover(band)) for band in bands]) <= 0.2


@pytest.mark.parametrize(("name", "floor"), [("everyday", 5), ("lab", 2), ("print", 2)])
def test_glare_goes(remover, name, floor):
    gains = []
    for path in inputs(name):
        truth = load(REAL / name / "diffuse" / path.name)
        gains.append(psnr(remover(path).diffuse, truth) - psnr(load(path), truth))
    assert np.mean(gains) > floor


def test_glare_goes_from_camera_files_at_full_size(remover):
    shares = [changed_percent(remover(path)) for path in inputs("spots") if path.name.startswith("full-")]
    assert np.median(shares) > 0.02


def test_documents_in_uneven_light_are_left_alone(remover):
    assert max(changed_percent(remover(path)) for path in inputs("clean-documents")) <= 0.1


@pytest.mark.xfail(reason="the shipped weights darken 1% of one of them", raises=AssertionError)
def test_bar_codes_in_uneven_light_are_left_alone(remover):
    assert max(changed_percent(remover(path)) for path in SHARED.glob("data/hard/barcode-*.png")) <= 0.1


def test_a_core_wider_than_a_tile_is_filled_in_colour(remover):
    path = REAL / "spots/input/full-card.jpg"
    filled = remover(path).diffuse[read_picture(path).pixels.min(2) == 255]
    filled = filled[filled[:, 1] < 220]
    assert len(filled) > 10**5
    assert (filled[:, 0] > filled[:, 1]).all()
