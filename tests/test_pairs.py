import json
from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, load, psnr, save
from scipy import ndimage
from skimage.filters import threshold_otsu

from deglare.data.layouts import open_dataset
from deglare.data.shots import quadruples

SIDE = 96
ALBEDO = np.float32([0.5, 0.2, 0.1]) * (
    1 + ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.6, (SIDE, SIDE, 1)), 0.8)
)
X, Y = np.meshgrid(*[np.linspace(-0.45, 0.45, SIDE)] * 2)
NORMALS = np.dstack([X, Y, np.sqrt(1 - X**2 - Y**2)])


def shot(direction, power=1.0, *, glare=True):
    """A glossy, mottled dome."""
    halfway = direction + np.array([0, 0, 1])
    lobe = (NORMALS @ halfway / np.linalg.norm(halfway)) ** 200
    light = ALBEDO * (NORMALS @ direction).clip(0)[..., None] + glare * 1.5 * lobe[..., None]
    return np.rint(255 * (light * power).clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


def lamp(number):
    lean, turn = 0.15 + 0.035 * number, 2.4 * number
    return np.array(
        [np.sin(lean) * np.cos(turn), np.sin(lean) * np.sin(turn), np.cos(lean)]
    ), 0.7 + number % 4 / 8


def save_stack(folder, count=20):
    for number in range(count):
        save(f"{folder}/shot {number}.png", shot(*lamp(number)))


def directions(form):
    return "20\n" + "".join(form.format(number, *lamp(number)[0]) for number in range(20))


@pytest.mark.parametrize(
    "listing",
    [
        None,
        directions("shot {}.png {} {} {}\n").encode(),
        (directions('"C:\\My shots\\SHOT {}.JPG"\t{}\t{}\t{} \n') + "\n")
        .replace("\n", "\r\n")
        .encode("utf-8-sig"),
    ],
    ids=["unknown", "plain", "windows"],
)
def test_a_light_stack_gives_its_diffuse_truth(command, listing):
    save_stack("dome")
    if listing:
        Path("dome/dirs.lp").write_bytes(listing)
    assert command("pairs", "dome", "-o", "set").code == 0
    for number in range(20):
        image, truth = shot(*lamp(number)), shot(*lamp(number), glare=False)
        found = load(f"set/diffuse/dome/shot {number}.png")
        np.testing.assert_array_equal(load(f"set/input/dome/shot {number}.png"), image)
        assert psnr(found, truth) > psnr(image, truth) + 12
        assert (found == image)[(image == truth).all(2)].mean() > 0.97


def test_stacks_can_be_kept_aside_and_nothing_is_overwritten(command):
    save_stack("a", 8), save_stack("b", 8)
    assert command("pairs", "a", "b", "--val", "b", "-o", "set").code == 0
    assert {name.rpartition("/")[0] for name in files_in("set")} == {
        f"{split}/{layer}/{stack}"
        for split, stack in (("train", "a"), ("val", "b"))
        for layer in ("input", "diffuse")
    }
    assert command("pairs", "a", "-o", "set").fails_with("not empty")


def test_bad_stacks_are_named_and_the_rest_are_done(command):
    for name in ("good", "uneven", "unlisted"):
        save_stack(name, 8)
    save_stack("short", 3), save("uneven/shot 5.png")
    Path("unlisted/dirs.lp").write_text("1\nshot 0.png 0 0 1\n")
    call = command("pairs", "good", "short", "uneven", "unlisted", "-o", "set")
    assert call.code == 1
    for words in (
        "at least 8 shots",
        "shot 5.png: is 128 x 96",
        "no direction for 'shot 1'",
        "8 pairs in set",
    ):
        assert words in call.err


def test_polarised_shots_are_matched_in_exposure_and_checked_for_alignment(command):
    direction, _ = lamp(3)
    image, truth = shot(direction), shot(direction, glare=False)
    cross = shot(direction, np.array([0.4, 0.45, 0.55]), glare=False)
    for name, twin in {
        "still": cross,
        "moved": np.roll(cross, 3, 1),
        "turned": ndimage.rotate(cross, 5, reshape=False),
    }.items():
        save(f"rig/parallel/{name}.png", image), save(f"rig/cross/{name}.tif", twin)
    save("rig/parallel/alone.png", image)
    call = command("pairs", "rig", "-o", "set")
    assert call.code == 1
    for words in (
        "moved.png: is misaligned with its twin by about 3",
        "turned.png: is misaligned",
        "alone.png: has no twin",
    ):
        assert words in call.err
    assert files_in("set") == ["diffuse/rig/still.png", "input/rig/still.png"]
    assert psnr(load("set/diffuse/rig/still.png"), truth) > 38


def test_a_dark_backdrop_in_and_out_of_shadow_is_not_glare(command):
    def before_a_wall(number, **options):
        wall = np.full((SIDE, SIDE, 3), 50 if number % 3 == 0 else 6, np.uint8)
        return np.hstack([shot(*lamp(number), **options), wall])

    for number in range(20):
        save(f"dome/shot {number}.png", before_a_wall(number))
    Path("dome/dirs.lp").write_text(directions("shot {}.png {} {} {}\n"))
    assert command("pairs", "dome", "-o", "set").code == 0
    for number in range(20):
        image, truth = before_a_wall(number), before_a_wall(number, glare=False)
        found = load(f"set/diffuse/dome/shot {number}.png")
        np.testing.assert_array_equal(found[:, SIDE:], image[:, SIDE:])
        assert psnr(found, truth) > psnr(image, truth) + 12


def test_quadruples_hold_glare_and_are_split_by_stack(command, monkeypatch):
    monkeypatch.setattr(quadruples, "SIDE", 48)
    save_stack("a", 8), save_stack("b", 8)
    for folder in ("set", "again"):
        assert command("pairs", "a", "b", "--test", "b", "--quadruples", 5, "-o", folder).code == 0
    sources = json.loads(Path("set/sources.json").read_text())
    assert sources == json.loads(Path("again/sources.json").read_text())
    assert len({tuple(source.values()) for source in sources.values()}) == 10
    for split, stack in (("train", "a"), ("test", "b")):
        dataset = open_dataset(Path("set"), split)
        assert (dataset.layout, len(dataset.samples)) == ("SHIQ", 5)
        for sample in dataset.samples:
            image, diffuse, specular, mask = map(
                load, (sample.input, sample.diffuse, sample.specular, sample.mask)
            )
            _, name, picture, x, y = sources[sample.name].values()
            assert name == stack
            np.testing.assert_array_equal(image, load(f"{stack}/{picture}.png")[y : y + 48, x : x + 48])
            np.testing.assert_array_equal(image, diffuse.astype(int) + specular)
            gray = np.rint(specular.mean(2)).astype(np.uint8)
            np.testing.assert_array_equal(
                mask, 255 * (gray > threshold_otsu(gray[gray > threshold_otsu(gray)]))
            )
            assert gray.max() > 40


def test_stacks_that_give_no_quadruples_are_named(command):
    save_stack("small", 8)
    call = command("pairs", "small", "--quadruples", 5, "-o", "set")
    assert call.code == 1
    assert "small: has no crop of 200 x 200 pixels that holds glare" in call.err
    call = command("pairs", "small", "--val", "small", "--test", "small", "-o", "set")
    assert call.fails_with("cannot be in both val and test")
