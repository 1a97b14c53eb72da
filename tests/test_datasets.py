from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import ball, save

import deglare
from deglare.data.layouts import open_dataset

pytestmark = pytest.mark.usefixtures("command")


def opened(names, folder="data", split="test"):
    for name in names:
        save(f"data/{name}", ball(8, 8))
    dataset = open_dataset(Path(folder), split)
    found = [
        [path and path.name for path in (s.input, s.diffuse, s.specular, s.mask)] for s in dataset.samples
    ]
    return dataset.layout, found


@pytest.mark.parametrize("folder", ["data", "data/SHIQ_data_10825", "data/SHIQ_data_10825/test"])
def test_shiq(folder):
    names = [
        f"SHIQ_data_10825/{stem}_{letter}.png" for stem in ("train/00001", "test/14001") for letter in "ADST"
    ]
    assert opened(names, folder) == ("SHIQ", [[f"14001_{letter}.png" for letter in "ADST"]])


def test_sshr_uses_neither_shading_nor_the_object_mask():
    names = [f"SSHR/test/000007/0003_{kind}.jpg" for kind in ("i", "a", "s", "r", "d", "d_tc", "m")]
    assert opened(names) == ("SSHR", [["0003_i.jpg", "0003_d.jpg", "0003_r.jpg", None]])


def test_psd_matches_across_punctuation_and_trains_on_aligned_groups():
    names = [
        *(f"specular/{name}" for name in ("Test (1).JPG", "Val_0001.png", "Val_01.png")),
        *(f"diffuse/{name}" for name in ("Test_ (1).png", "Val_0001.jpg", "Val_01.jpg")),
        *(f"group/aligned/group-0001-idx-{index:02}.png" for index in (1, 2, 7)),
        *(f"group/unaligned/group-0900-idx-{index:02}.png" for index in (1, 2)),
    ]
    layout, found = opened([f"PSD_Dataset/PSD_Train/PSD_Train_{name}" for name in names], split="train")
    assert layout == "PSD"
    assert sorted(sample[:2] for sample in found) == [
        ["Test (1).JPG", "Test_ (1).png"],
        ["Val_0001.png", "Val_0001.jpg"],
        ["Val_01.png", "Val_01.jpg"],
        ["group-0001-idx-02.png", "group-0001-idx-01.png"],
    ]


def test_psd_scores_its_test_pairs_apart_from_its_groups():
    names = ["specular/a.png", "diffuse/a.png", "group/group-1100-idx-01.png", "group/group-1100-idx-02.png"]
    assert opened([f"PSD_Test/PSD_Test_{name}" for name in names]) == (
        "PSD",
        [["a.png", "a.png", None, None]],
    )
    assert opened([], "data/PSD_Test/PSD_Test_group") == (
        "PSD groups",
        [["group-1100-idx-02.png", "group-1100-idx-01.png", None, None]],
    )


@pytest.mark.parametrize("split", ["train", "test"])
def test_specular_beside_diffuse_holds_the_inputs(split):
    names = [f"{each}/{name}" for each in ("train", "test") for name in ("specular/a.jpg", "diffuse/a.png")]
    assert opened(names, split=split) == ("specular/diffuse", [["a.jpg", "a.png", None, None]])
    assert open_dataset(Path("data"), split).samples[0].input == Path(f"data/{split}/specular/a.jpg")


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (
            ["input/a.png", "input/b.png", "diffuse/a.jpg", "diffuse/c.png"],
            r"b\.png: has no diffuse; .*c\.png: has no input",
        ),
        (["input/a.png", "input/a.jpg", "mask/a.png"], "same stem"),
        (["input/a.png"], "has no diffuse"),
        (["a.png"], "no test pairs"),
        (["train/input/a.png", "train/mask/a.png"], "no test pairs"),
    ],
)
def test_problems_are_named(names, words):
    with pytest.raises(deglare.DataError, match=words):
        opened(names)


def test_missing_layers_are_derived_on_the_inputs_scale():
    # The truth alone would pass for 10-bit data.
    image, truth = ball()[..., 2], ball(glare=False)[..., 2]
    assert truth.max() * 15.0 < 1024
    for layer, pixels in (("input", image), ("diffuse", truth)):
        Path(layer).mkdir()
        tifffile.imwrite(f"{layer}/a.tif", pixels * np.uint16(15))
    layers = open_dataset(Path(), "test").samples[0].load()
    np.testing.assert_allclose(layers.specular[0], (image - truth) * 15.0 / 4095, atol=1e-6)
    assert layers.mask[48, 64]
    assert layers.mask.mean() < 0.02
