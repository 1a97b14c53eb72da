"""The detector decides where anything may change, and the user can overrule it."""

import numpy as np
import pytest
from pictures import ball, files_in, load, psnr, save, white_text
from scipy import ndimage
from skimage import data

import deglare
from deglare.weights.catalog import SHIPPED


def dotted(height=160, width=320):
    """A sign, and a rough mask of the first of its white letters."""
    sign = np.pad(white_text(), ((0, height - 160), (0, width - 320), (0, 0)), mode="edge")
    rough = np.zeros((height, width), bool)
    rough[:58, :36] = sign[:58, :36, 0] > 40
    return sign, ndimage.binary_dilation(rough, iterations=2)


@pytest.mark.parametrize("name", SHIPPED)
def test_no_shipped_model_changes_a_pixel_away_from_the_guide(name):
    remover, image = deglare.Remover(name, "cpu"), data.coffee()[:, 44:556]
    guide = deglare.Remover("best" if name == "best" else "fast", "cpu").inspect(image).attention[0]
    changed = remover(image).specular.any(2)
    assert changed.any()
    assert not changed[~ndimage.maximum_filter(guide > 0.3, 2 * 18 + 1)].any()
    assert not remover(data.page()).specular.any()


def test_inspect_and_a_users_own_weights_are_not_held_back(exported):
    page = data.page()
    assert psnr(deglare.Remover("attention-gan").inspect(page).diffuse[0] * 255, page) < 30
    assert deglare.remove(page, model=exported("attention-gan")).specular.any()


@pytest.mark.parametrize("size", [(160, 320), (1500, 2000)])
def test_force_removes_what_the_detector_keeps(remover, size):
    sign, rough = dotted(*size)
    assert not remover(sign).specular.any()
    result = remover(sign, force=rough)
    assert result.diffuse[rough][:, 0].mean() < sign[rough][:, 0].mean() / 2
    assert not result.specular[:, 200:].any()
    assert not remover(sign, force=rough, within=np.zeros_like(rough)).specular.any()


def test_force_is_refused_by_a_model_without_a_detector(exported):
    with pytest.raises(deglare.OptionError, match="force needs a model with a detector"):
        deglare.remove(ball(), model=exported("mspat"), force=np.ones((96, 128)))


def test_guessed_holds_the_clipped_core_and_only_changed_pixels(remover):
    result = remover(ball())
    assert result.guessed[48, 64]
    changed = result.specular.any(2)
    assert result.guessed[changed & result.clipped].all()
    assert not result.guessed[~changed].any()


def test_the_command_forces_from_a_folder_and_writes_what_it_guessed(command, remover):
    sign, rough = dotted()
    save("in/deep/a.png", sign), save("in/b.png", sign), save("rough/deep/a.png", rough)
    assert command("remove", "in", "-o", "out", "--force", "rough", "--guessed", "guessed").code == 0
    expected = remover(sign, force=rough)
    np.testing.assert_array_equal(load("out/deep/a.png"), expected.diffuse)
    np.testing.assert_array_equal(load("guessed/deep/a.png"), expected.guessed * 255)
    np.testing.assert_array_equal(load("out/b.png"), sign)
    assert files_in("guessed") == ["b.png", "deep/a.png"]
    assert command("remove", "in/b.png", "-o", "o.png", "--force", "rough").fails_with(
        "no mask for any input"
    )


def test_a_stated_white_level_is_used(remover):
    dim = ball().astype(np.uint16) * 12
    assert psnr(remover(dim, white_level=12 * 255).diffuse / 12, remover(ball()).diffuse) > 50
