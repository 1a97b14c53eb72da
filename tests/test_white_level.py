"""White comes from the user, then from the file's tags, then from a rule that one pixel cannot move."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import ball, load, psnr, save
from PIL import ImageCms

from deglare.media.encoding import Encoding
from deglare.media.images import read_picture
from deglare.media.picture import Picture

DARK = ball() * np.uint16(16)


def white_of(pixels):
    encoding = Encoding.of(Picture(pixels))
    return "linear" if encoding.linear else encoding.white


@pytest.mark.parametrize("hot", [np.s_[5, 5], np.s_[5:7, 5:7], np.s_[0, :10]], ids=["one", "four", "line"])
def test_hot_pixels_do_not_change_the_mask(remover, hot):
    spoilt = DARK.copy()
    spoilt[hot] = 65535
    assert white_of(spoilt) == 4095
    expected = remover(DARK).mask
    assert expected.any()
    assert (remover(spoilt).mask != expected)[12:].sum() < 0.05 * expected.sum()


def test_a_small_bright_object_or_many_thin_ones_do_set_the_white():
    field = np.full((1000, 1000), 200, np.uint16)
    small, lines = field.copy(), field.copy()
    small[63:66, 500:503] = lines[:, 1::50] = 60000
    assert (white_of(field), white_of(small), white_of(lines)) == (255, 65535, 65535)


@pytest.mark.parametrize(
    ("pixels", "white"),
    [
        (ball() * 0.999, 255),
        (ball() * 1.07, 255),
        (ball(glare=False) * 0.7, 255),
        (ball() / 255 * 4095, 4095),
        (ball() * 16.0, 4095),
        (np.where(np.arange(96 * 128).reshape(96, 128) == 9, 50, ball()[..., 0] / 255), 1),
        (np.where(ball() == 255, 200, (ball() / 255) ** 2.2), "linear"),
        (np.where(ball() == 255, 3000, (ball() / 255) ** 2.2 * 100), "linear"),
    ],
)
def test_the_scale_of_floats(pixels, white):
    assert white_of(pixels.astype(np.float32)) == white


def test_floats_with_fractions_match_their_8_bit_twin(remover):
    assert psnr(remover(ball() * np.float32(0.999)).diffuse, remover(ball()).diffuse) > 45


def test_glare_above_white_goes_too(remover):
    pixels = DARK.copy()
    pixels[48, 64] = 65535
    assert remover(pixels).diffuse[48, 64].max() < 4095


@pytest.mark.parametrize(
    ("options", "white"),
    [
        ({}, 4095),
        ({"extratags": [(50717, "H", 1, 15000, False)]}, 15000),
        ({"extratags": [(281, "H", 3, (16383,) * 3, False)]}, 16383),
        ({"extratags": [(281, "H", 3, (65535,) * 3, False)]}, 4095),
        ({"extratags": [(281, "H", 3, (255,) * 3, False)]}, 4095),
        ({"iccprofile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}, 65535),
    ],
)
def test_a_files_tags_state_its_white(tmp_path, options, white):
    tifffile.imwrite(tmp_path / "in.tif", DARK, **options)
    assert Encoding.of(read_picture(tmp_path / "in.tif")).white == white


@pytest.mark.parametrize("verb", ["remove", "detect"])
def test_the_user_states_the_level(command, remover, verb):
    pixels = ball()[..., 1] * np.uint16(20)
    save("in.png", pixels)
    assert command(verb, "in.png", "-o", "out.png", "--white-level", 5100).code == 0
    stated = remover(Picture(pixels, white_level=5100))
    np.testing.assert_array_equal(load("out.png"), stated.diffuse if verb == "remove" else stated.mask * 255)
    assert (stated.mask != remover(pixels).mask).any()


def test_a_stated_level_leaves_a_ppms_own_alone(command):
    Path("in.ppm").write_bytes(b"P6 128 96 4095\n" + DARK.astype(">u2").tobytes())
    assert command("remove", "in.ppm", "-o", "out.ppm", "--white-level", 3500).err == ""
    assert Path("out.ppm").read_bytes().split()[3] == b"4095"


@pytest.mark.parametrize("level", ["0", "-1", "nan", "inf"])
def test_a_level_that_cannot_be_is_refused(command, level):
    assert command("remove", save("in.png"), "-o", "out.png", "--white-level", level).fails_with("above 0")
