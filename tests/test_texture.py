import numpy as np
import pytest
from pictures import ball
from scipy import ndimage

from deglare.inference.levels import Level
from deglare.inference.texture import restore_texture
from deglare.inference.tiling import whole

SIDE = 192
DISTANCE = np.hypot(*np.mgrid[:SIDE, :SIDE] - SIDE / 2)


@pytest.mark.parametrize(("spot", "side"), [(8, 160), (25, 500), (45, 900), (70, 1400), (30, 260)])
def test_a_clipped_core_gets_the_colour_and_grain_around_it(remover, spot, side):
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 8, (side, side)), 0.6)[..., None]
    truth = (ball(side, side, spot=spot, glare=False) + grain).clip(0, 255)
    image = np.rint(ball(side, side, spot=spot) + grain * (ball(side, side, spot=spot) < 255)).clip(0, 255)
    diffuse = remover(image.astype(np.uint8)).diffuse.astype(float)
    distance = np.hypot(*np.mgrid[:side, :side] - side / 2) / spot
    # Ring by ring, so that neither a gray patch nor a halo can hide in a mean.
    for inner in np.arange(0, 3, 0.25):
        ring = (distance >= inner) & (distance < inner + 0.25)
        assert np.abs((diffuse - truth)[ring].mean(0)).max() < 20
    ours, theirs = (
        (each[..., 1] - ndimage.uniform_filter(each[..., 1], 5))[distance < 0.9].std()
        for each in (diffuse, truth)
    )
    assert 0.6 < ours / theirs < 1.4


def restored(truth, peak, width=30):
    """The result if a network flattened all that lies under a round highlight."""
    glare = peak * np.exp(-((DISTANCE / width) ** 2))
    image = (truth + glare).clip(0, 1).astype(np.float32)[None]
    taken = ((image - truth.mean()).clip(0) * (glare > 0.04)).astype(np.float32)
    restore_texture(taken, image, Level.of(image), whole(truth.shape))
    np.testing.assert_array_equal(taken[0, glare <= 0.04], 0)
    return (image - taken)[0]


@pytest.fixture
def rough():
    return 0.4 + ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.08, (SIDE, SIDE)), 0.8)


def test_the_texture_that_comes_back_under_a_veil_is_the_surfaces_own(rough):
    under = DISTANCE < 25
    assert np.corrcoef(restored(rough, 0.35)[under], rough[under])[0, 1] > 0.85


def test_a_core_and_its_rim_are_as_rough_as_the_surface(rough):
    result = restored(rough, 1.6)
    for inner in range(0, 48, 12):
        ring = np.abs(DISTANCE - inner - 6) < 6
        assert 0.5 < result[ring].std() / rough.std() < 1.3


def test_a_smooth_surface_gets_no_ring():
    assert np.abs(restored(np.full((SIDE, SIDE), 0.4), 1.6) - 0.4)[DISTANCE < 50].max() < 0.01


def test_a_scratch_under_a_veil_comes_back_and_none_is_copied_into_a_core():
    scratched = np.full((SIDE, SIDE), 0.4)
    scratched[99] = 0.3
    result = restored(scratched, 0.4)[:, 80:112]
    assert (result[97] - result[99]).mean() > 0.08
    scratched = np.roll(scratched, 70, 0)
    assert restored(scratched, 1.6)[DISTANCE < 50].min() > 0.38
