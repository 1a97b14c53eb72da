import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import ball, psnr, save, white_text
from scipy import ndimage
from skimage import data

import deglare


def test_removes_a_highlight_and_restores_its_colour(remover):
    image, truth = ball(), ball(glare=False)
    result = remover(image)
    assert psnr(result.diffuse, truth) > psnr(image, truth) + 10
    assert np.abs(result.diffuse[48, 64].astype(int) - truth[48, 64]).max() < 40
    assert result.mask[48, 64]
    assert result.clipped[48, 64]
    assert result.mask.mean() < 0.05
    assert result.clipped.mean() < 0.02


def test_removes_a_gray_highlight(remover):
    image, truth = ball()[..., 1], ball(glare=False)[..., 1]
    assert psnr(remover(image).diffuse, truth) > psnr(image, truth) + 8


@pytest.mark.parametrize(
    "clean", [ball(glare=False), white_text(), data.page(), np.full((64, 64), 255, np.uint8)]
)
def test_a_picture_without_glare_keeps_every_bit(remover, clean):
    result = remover(clean)
    assert not result.mask.any()
    np.testing.assert_array_equal(result.diffuse, clean)


def test_gray_saved_as_rgb_stays_gray(remover):
    gray = ball()[..., 1]
    np.testing.assert_array_equal(
        remover(np.dstack([gray] * 3)).diffuse, np.dstack([remover(gray).diffuse] * 3)
    )


def test_only_highlights_and_their_rims_change(remover):
    image = data.coffee()[:300, 100:480]
    result = remover(image)
    changed = (result.diffuse != image).any(2)
    assert changed.any()
    assert not changed[~ndimage.maximum_filter(result.mask, 2 * 44 + 1)].any()


@given(
    height=st.integers(1, 70),
    width=st.integers(1, 70),
    channels=st.sampled_from([None, 1, 2, 3, 4]),
    dtype=st.sampled_from(["uint8", "uint16", "float16", "float32", "float64"]),
)
def test_any_size_depth_and_channels(remover, height, width, channels, dtype):
    rgba = np.dstack([ball(height, width, spot=2), np.full((height, width), 200)]) / 255
    picked = {None: 1, 1: [1], 2: [1, 3], 3: [0, 1, 2], 4: [0, 1, 2, 3]}[channels]
    image = (rgba[..., picked] * {"uint8": 255, "uint16": 65535}.get(dtype, 1)).astype(dtype)
    image.flags.writeable = False
    result = remover(image)

    for layer in (result.diffuse, result.specular):
        assert (layer.shape, layer.dtype) == (image.shape, image.dtype)
        assert (layer >= 0).all()
    np.testing.assert_allclose(result.diffuse + result.specular, image, atol=1e-3)
    np.testing.assert_array_equal(result.diffuse[result.specular == 0], image[result.specular == 0])
    np.testing.assert_array_equal(result.mask, result.probability > 0.5)
    assert result.mask.shape == result.clipped.shape == (height, width)
    assert result.mask.any() or not result.specular.any()
    if channels in (2, 4):
        assert not result.specular[..., -1].any()


@pytest.mark.parametrize(
    ("white", "dtype"), [(1023, "uint16"), (4095, "uint16"), (65535, ">u2"), (255, "float32")]
)
def test_camera_depths_match_their_8_bit_twin(remover, white, dtype):
    result = remover(np.rint(ball() / 255 * white).astype(dtype))
    assert psnr(result.diffuse / white * 255, remover(ball()).diffuse) > 50
    assert result.clipped[48, 64]


def test_linear_float_above_one_matches_its_8_bit_twin(remover):
    shown = ball() / 255
    linear = np.where(shown <= 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)
    linear[ball() == 255] = 6
    diffuse = remover(linear.astype(np.float32)).diffuse
    assert diffuse.max() < 1
    encoded = np.where(diffuse <= 0.0031308, diffuse * 12.92, 1.055 * diffuse ** (1 / 2.4) - 0.055)
    assert psnr(encoded * 255, remover(ball()).diffuse) > 50


def test_invisible_pixels_are_left_alone(remover):
    result = remover(np.dstack([ball(), np.zeros((96, 128), np.uint8)]))
    assert not any(layer.any() for layer in (result.mask, result.specular, result.clipped))


def test_strength_scales_the_removal(remover):
    full = remover(ball()).specular
    np.testing.assert_allclose(remover(ball(), strength=0.5).specular, full / 2, atol=1)
    assert not remover(ball(), strength=0).specular.any()


@pytest.mark.parametrize("white", [True, np.uint8(1), np.uint8(255), 1.0])
def test_a_users_mask_confines_the_removal(remover, white):
    left = np.broadcast_to(np.arange(128) < 64, (96, 128))
    specular = remover(ball(), within=left * white).specular
    np.testing.assert_array_equal(specular, remover(ball()).specular * left[..., None])


def test_paths_threads_and_pickles_give_the_same(remover, tmp_path):
    expected = remover(ball()).diffuse
    path = save(tmp_path / "ball.png")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(remover, [ball(), path, str(path), np.asfortranarray(ball())] * 2))
    results += [pickle.loads(pickle.dumps(remover))(path), deglare.remove(path, device="cpu")]
    for result in results:
        np.testing.assert_array_equal(result.diffuse, expected)


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (np.zeros(5, np.uint8), deglare.ImageError, "shape"),
        (np.zeros((3, 64, 64), np.uint8), deglare.ImageError, "shape"),
        (np.zeros((1, 8, 8, 3), np.uint8), deglare.ImageError, "shape"),
        (np.zeros((0, 8), np.uint8), deglare.ImageError, "shape"),
        (np.zeros((8, 8), np.int64), deglare.ImageError, "int64"),
        (np.full((8, 8), np.nan), deglare.ImageError, "NaN"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), deglare.ImageError, "limit"),
        ([[0]], deglare.ImageError, "list"),
        ("missing.png", deglare.InputNotFoundError, "no such file"),
        (__file__, deglare.ImageError, "not an image"),
    ],
)
def test_bad_images_raise_typed_errors(remover, image, error, words):
    with pytest.raises(error, match=words):
        remover(image)


def test_bad_options_raise_typed_errors(remover):
    with pytest.raises(deglare.ModelError, match="unknown model 'slow'"):
        deglare.Remover("slow")
    with pytest.raises(deglare.OptionError, match="unknown device"):
        deglare.Remover(device="tpu")
    with pytest.raises(deglare.OptionError, match="strength"):
        remover(ball(), strength=float("nan"))
    with pytest.raises(deglare.ImageError, match="4 x 4 pixels"):
        remover(ball(), within=np.ones((4, 4)))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_tensors_and_batches_give_what_arrays_give(remover, dtype):
    arrays, white = [ball(), ball(centre=(30, 40))], 255 if dtype == torch.uint8 else 1
    batch = (torch.tensor(np.stack(arrays)).movedim(3, 1).double() * white / 255).to(dtype)
    result = remover(batch)
    assert (result.diffuse.shape, result.diffuse.dtype, result.mask.shape) == (
        batch.shape,
        dtype,
        (2, 96, 128),
    )
    for diffuse, array in zip(result.diffuse, arrays, strict=True):
        assert psnr(diffuse.movedim(0, 2).float().numpy() * 255 / white, remover(array).diffuse) > 45
    assert torch.equal(remover(batch[1]).diffuse, result.diffuse[1])
    with pytest.raises(deglare.ImageError, match="CxHxW"):
        remover(torch.tensor(ball()))


def product_on_a_pale_page():
    image = ball(200, 220, spot=9)
    page = np.hypot(*np.ogrid[-100:100, -110:110]) > 80
    image[page] = np.random.default_rng(0).normal((250, 235, 250), 4, (page.sum(), 3)).clip(0, 255)
    return image, page


def test_a_pale_backdrop_is_kept_around_a_dark_glossy_product(remover):
    image, page = product_on_a_pale_page()
    forced = remover(image, force=(image.min(2) > 150) & ~page)
    assert forced.mask[100, 110]
    assert not forced.specular[page].any()
    assert not remover(image).specular[page].any()


@pytest.mark.xfail(reason="the shipped detector is not sure enough of it", raises=AssertionError)
def test_the_highlight_of_a_product_on_a_pale_backdrop_is_found(remover):
    assert remover(product_on_a_pale_page()[0]).mask[100, 110]


def test_a_result_without_glare_is_the_callers_own_to_change(remover, tmp_path):
    clean = ball(glare=False)
    for image in (clean, save(tmp_path / "a.png", clean), save(tmp_path / "a.bmp", clean)):
        remover(image).diffuse[:] = 0
        np.testing.assert_array_equal(remover(image).diffuse, ball(glare=False))
