from pathlib import Path

import numpy as np
import pytest
from pictures import ball, save

import deglare
from deglare.data.corpus import Corpus
from deglare.data.labels import GLARE, NOT_GLARE, UNKNOWN, Photo, Spot, open_photos
from deglare.data.pairs import Pairs
from deglare.training.detector_examples import photo_example
from deglare.training.labelled_crops import LabelledCrops

TABLE = "photo,x,y,height,glare\nkeys/clé.png,64,48,150,1\n"


@pytest.fixture
def data(tmp_path):
    for name in ("keys/clé.png", "sky/a.png", "b.jpg", "c.png"):
        save(tmp_path / "photos" / name)
    regions = np.zeros((96, 128), np.uint8)
    regions[:10], regions[44:52, 60:68] = NOT_GLARE, GLARE
    save(tmp_path / "labels/regions/b.png", regions)
    (tmp_path / "labels/spots.csv").write_text(TABLE, "utf-8")
    (tmp_path / "labels/no-glare.txt").write_text("sky/\n")
    return tmp_path


def regions_in(folder):
    return {photo.name: photo.load()[1] for photo in open_photos(folder)}


def test_each_kind_of_label_gives_regions_and_the_rest_is_unknown(data):
    regions = regions_in(data)
    assert (regions["sky/a.png"] == NOT_GLARE).all()
    assert (regions["c.png"] == UNKNOWN).all()
    assert regions["b.jpg"][[5, 48, 80], 64].tolist() == [NOT_GLARE, GLARE, UNKNOWN]
    spot = regions["keys/clé.png"]
    assert spot[48, 64] == GLARE
    assert 50 < np.count_nonzero(spot) < 250


@pytest.mark.parametrize(
    "saved", [TABLE.replace("\n", "\r\n").encode("utf-8-sig"), (TABLE + "\n\n").encode()]
)
def test_a_table_from_a_spreadsheet_reads_the_same(data, saved):
    expected = regions_in(data)["keys/clé.png"]
    (data / "labels/spots.csv").write_bytes(saved)
    np.testing.assert_array_equal(regions_in(data)["keys/clé.png"], expected)


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (TABLE.replace(",", ";").encode(), "line 2 is not UTF-8 with commas"),
        (TABLE.encode("utf-16"), "is not UTF-8"),
        (TABLE.replace(",1\n", ",yes\n").encode(), "0 or 1"),
        (TABLE.replace("clé", "gone").encode(), "keys/gone.png"),
        (TABLE.replace("64", "640").encode(), "has no pixel at x 640"),
    ],
)
def test_a_bad_table_is_named(data, saved, words):
    (data / "labels/spots.csv").write_bytes(saved)
    with pytest.raises(deglare.DataError, match=words):
        regions_in(data)


def test_a_series_is_held_out_whole():
    spots = [Spot(0, 0, 9, True)]
    held = [
        {Photo(Path(), f"set{n}/shot_{m:02d}.jpg", spots=spots).is_held_out for m in range(99)}
        for n in range(200)
    ]
    assert all(len(verdicts) == 1 for verdicts in held)
    assert 8 < sum(True in verdicts for verdicts in held) < 35


def test_an_unlabelled_highlight_teaches_nothing(data):
    unlabelled = next(photo for photo in open_photos(data) if photo.name == "c.png")
    assert not photo_example(unlabelled).maps.any()
    (data / "labels/spots.csv").unlink(), (data / "labels/no-glare.txt").unlink()
    save(data / "labels/regions/b.png", (ball()[..., 0] < 70) * np.uint8(NOT_GLARE))
    pairs = Pairs(LabelledCrops(Corpus.open(data), 256).draw(8, np.random.default_rng(0)))
    highlight = pairs.image.amin(1, keepdim=True) > 0.9
    assert highlight.any()
    assert pairs.loss_weight.any()
    assert not (pairs.loss_weight + pairs.mask_weight)[highlight].any()
