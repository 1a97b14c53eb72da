from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pictures import ball, psnr
from scipy import ndimage
from skimage import data

import deglare
from deglare.inference import grids
from deglare.inference.screening import CELL, boxes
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


def test_a_glint_inside_wide_glare_goes_too(remover):
    image = ball(1200, 1200, spot=70)
    expected = remover(image).diffuse
    glint = 250 * np.exp(-np.square(np.hypot(*np.ogrid[-600:600, -740:460]) / 2))
    result = remover((image + glint[..., None]).clip(0, 255).astype(np.uint8))
    assert np.abs(result.diffuse[600, 740].astype(int) - expected[600, 740]).max() < 25


masks = arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14)))


@given(marked=masks)
def test_boxes_cover_every_marked_cell_once(marked):
    height, width = (side * CELL - 3 for side in marked.shape)
    covered = np.zeros((height, width), int)
    for box in boxes(marked, (slice(0, height), slice(0, width))):
        covered[box] += 1
    assert covered.max() <= 1
    assert covered[::CELL, ::CELL][marked].all()


@given(allowed=masks, seed=st.integers(0, 99))
def test_grid_filters_match_scipy(allowed, seed):
    noise = np.random.default_rng(seed).random(allowed.shape, np.float32)
    labels = ndimage.label(allowed)[0]
    np.testing.assert_array_equal(
        grids.connected(allowed, noise > 0.9), np.isin(labels, labels[noise > 0.9]) & allowed
    )
    np.testing.assert_allclose(
        grids.box_mean(noise, 5), ndimage.uniform_filter(noise, 5, mode="nearest"), atol=1e-5
    )
    zoomed = ndimage.zoom(noise, 4, order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(grids.enlarged(noise[None], 4)[0], zoomed, atol=1e-5)


@pytest.mark.parametrize("spot", [0.7, 1.5, 4])
def test_screening_finds_a_lone_glint_and_passes_over_the_rest(spot):
    image, truth = (ball(1300, 1500, spot=spot, centre=(650, 1201), glare=glare) for glare in (True, False))
    screened, seen = deglare.Remover(device="cpu"), []
    backend = screened._backend

    def counting(image, *outputs):
        seen.append(image[0].size)
        return backend(image, *outputs)

    counting.needs, screened._backend = backend.needs, counting
    thorough = deglare.Remover(device="cpu", thorough=True)(image)
    assert psnr(screened(image).diffuse, truth) > psnr(thorough.diffuse, truth) - 1 > psnr(image, truth) + 5
    assert sum(seen) < 0.15 * 1300 * 1500
