import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import ball, psnr, save
from PIL import ExifTags, Image
from skimage import data

import deglare
from deglare.inference import applying
from deglare.inference.backends import OnnxBackend
from deglare.inference.looks import Look
from deglare.inference.model import SUPPORT
from deglare.inference.tiling import Seams, tiles
from deglare.media.tags import as_shown, as_stored
from deglare.weights.catalog import locate
from deglare.weights.header import view_size


def enlarged_coffee(width, height):
    return np.asarray(Image.fromarray(data.coffee()).resize((width, height)))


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


def test_tiles_leave_no_seams(remover, monkeypatch):
    image = enlarged_coffee(1280, 960)
    tiled = remover(image)
    monkeypatch.setattr(applying, "TILE", 2000)
    assert tiled.mask.any()
    assert np.abs(tiled.diffuse.astype(int) - remover(image).diffuse).max() <= 1


def test_the_graph_alone_gives_what_the_remover_gives(remover):
    image = enlarged_coffee(1280, 960)
    planes = np.moveaxis(image, 2, 0) / np.float32(255)
    (diffuse,) = OnnxBackend(locate("fast"))("diffuse", image=planes)
    result = remover(image)
    assert psnr(result.diffuse, image) < 40
    assert psnr(np.moveaxis(diffuse, 0, 2) * 255, result.diffuse) > 45


def test_a_photo_loses_the_same_light_at_any_size(remover):
    large, small = (
        np.asarray(Image.fromarray(remover(enlarged_coffee(*size)).specular).resize((256, 256), Image.BOX))
        for size in ((3000, 2000), (1000, 667))
    )
    assert np.minimum(large, small).sum() > 0.8 * np.maximum(large, small).sum() > 0


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_picture_is_judged_as_viewers_turn_it(remover, tmp_path, turn):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = turn
    path = save(
        tmp_path / "a.png", np.ascontiguousarray(as_stored(data.coffee()[:300, :500], turn)), exif=exif
    )
    expected = remover(data.coffee()[:300, :500])
    assert expected.mask.any()
    np.testing.assert_array_equal(as_shown(remover(path).diffuse, turn), expected.diffuse)


@pytest.mark.parametrize(("side", "across"), [(1500, 30), (1500, 200), (4000, 1000)])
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


@pytest.mark.xfail(reason="the shipped weights leave 27 levels of it", raises=AssertionError)
def test_a_closer_look_finds_a_glint_inside_wide_glare():
    remover = deglare.Remover(device="cpu", thorough=True)
    image = ball(1200, 1200, spot=70)
    expected = remover(image).diffuse
    glint = 250 * np.exp(-np.square(np.hypot(*np.ogrid[-600:600, -740:460]) / 2))
    result = remover((image + glint[..., None]).clip(0, 255).astype(np.uint8))
    assert np.abs(result.diffuse[600, 740].astype(int) - expected[600, 740]).max() < 25


@pytest.mark.parametrize("spot", [0.7, 1, 1.5, 4])
def test_a_closer_look_finds_a_lone_glint(spot):
    image, truth = (ball(1300, 1500, spot=spot, centre=(650, 1201), glare=glare) for glare in (True, False))
    result = deglare.Remover(device="cpu", thorough=True)(image)
    assert psnr(result.diffuse, truth) > psnr(image, truth) + 6


def test_only_tiles_with_glare_are_worked_on(monkeypatch):
    remover, seen = deglare.Remover(device="cpu"), []
    backend = remover._model.guided
    finish = backend.finish_tile
    monkeypatch.setattr(
        backend, "finish_tile", lambda **given: seen.append(given["image"][0].size) or finish(**given)
    )
    assert remover(ball(1300, 1500, spot=8, centre=(650, 1201))).mask.any()
    assert sum(seen) < 0.15 * 1300 * 1500


@given(
    seed=st.integers(0, 99), height=st.integers(1, 900), width=st.integers(1, 900), top=st.integers(-50, 50)
)
def test_no_pixel_that_a_look_reaches_is_passed_over(seed, height, width, top):
    correction = np.zeros((10, *view_size(4 * height, 4 * width)), np.float32)[:, ::4, ::4]
    correction[SUPPORT] = np.random.default_rng(seed).random(correction.shape[1:]) < 0.002
    look = Look((slice(top, top + height), slice(0, width)), correction, correction[:1])
    reached = np.asarray(Image.fromarray(correction[SUPPORT]).resize((width, height), Image.BILINEAR)) > 1e-4
    covered = np.zeros((height + 100, width), bool)
    for window in applying._busy_windows((height + 50, width), [look]):
        covered[50:][window] = True
    covered[:50] = True
    assert covered[50 + top :][:height][reached].all()
