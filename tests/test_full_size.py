from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import ball, psnr
from skimage import data

import deglare
from deglare.inference.tiling import Seams, tiles


@given(height=st.integers(1, 1500), width=st.integers(1, 1500))
def test_tiles_cover_each_pixel_once_within_their_size(height, width):
    covered = np.zeros((height, width), np.uint8)
    for tile in tiles(height, width, side=320, context=32, multiple=16):
        covered[tile.seen][tile.kept_in_seen] += 1
        assert max(covered[tile.seen].shape) <= 320
        assert all(span.start % 16 == 0 for span in tile.seen)
    assert (covered == 1).all()


@given(height=st.integers(1, 400), width=st.integers(1, 400))
def test_tiles_that_disagree_fade_into_each_other(height, width):
    joined, seams = np.zeros((height, width)), Seams(fade=19)
    for number, tile in enumerate(tiles(height, width, side=128, context=24, multiple=8)):
        planes = np.full((1, *joined[tile.seen].shape), number % 2, np.float32)
        seams.hide(tile, planes)
        joined[tile.kept] = planes[0][tile.kept_in_seen]
    assert all(np.abs(np.diff(joined, axis=axis)).max(initial=0) < 0.051 for axis in (0, 1))


def test_tiles_leave_no_seams(remover):
    tiled = deglare.Remover(device="cpu")
    tiled._backend.needs = replace(tiled._backend.needs, tile=384)
    whole = remover(data.coffee())
    assert whole.mask.any()
    assert np.abs(tiled(data.coffee()).diffuse.astype(int) - whole.diffuse).max() <= 3


@pytest.mark.parametrize(("side", "across"), [(1500, 3), (1500, 30), (1500, 200), (4000, 1000)])
def test_highlights_of_any_width_are_removed(remover, side, across):
    image, truth = (ball(side, side, spot=across / 3, glare=glare) for glare in (True, False))
    assert psnr(remover(image).diffuse, truth) > psnr(image, truth) + 6


def test_detail_under_a_wide_veil_survives(remover):
    image = ball(1200, 1200, spot=70).astype(int)
    image[::6] -= 12
    image = image.clip(0, 255).astype(np.uint8)
    result = remover(image)
    veiled = result.specular[:, :, 1] > 10
    lines = (veiled & ~result.clipped)[::6] & veiled[1::6]
    contrast = result.diffuse[1::6, :, 1].astype(int) - result.diffuse[::6, :, 1]
    assert lines.sum() > 1000
    assert np.median(contrast[lines]) >= 6
