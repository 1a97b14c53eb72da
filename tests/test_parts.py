from pathlib import Path

import numpy as np
from pictures import files_in, load, psnr

from deglare.data.layouts import open_dataset
from deglare.data.parts.dataset import split_of, views_of
from deglare.data.parts.solids import FAMILIES, make_solid
from deglare.data.tracing import mi


def test_the_parts_are_distinct_solids():
    volumes = [make_solid(part, np.random.default_rng([0, part])).volume() for part in range(85)]
    assert len(set(volumes)) == 85
    assert min(volumes) > 0.03


def test_the_plan_has_the_papers_size_and_tests_every_family():
    assert sum(map(views_of, range(85))) == 1062
    assert min(map(views_of, range(85))) >= 10
    assert len({part % len(FAMILIES) for part in range(85) if split_of(part) == "test"}) == len(FAMILIES)


def test_rendering_splits_by_part_and_resumes(command):
    arguments = ["render", "parts", "-o", "parts", "--count", 2, "--size", 48, "--samples", 4]
    assert command(*arguments).code == 0
    train, test = (open_dataset(Path("parts"), split).samples for split in ("train", "test"))
    assert ({s.name[:3] for s in train}, {s.name[:3] for s in test}) == ({"000"}, {"001"})
    pairs = [(load(sample.input), load(sample.diffuse)) for sample in train + test]
    assert all(image.shape == (48, 48) and (image >= truth).all() for image, truth in pairs)
    assert 23 < np.mean([psnr(*pair) for pair in pairs]) < 28

    names, untouched = files_in("parts"), train[0].input.stat().st_ino
    train[3].input.unlink()
    assert command(*arguments).code == 0
    assert (files_in("parts"), train[0].input.stat().st_ino) == (names, untouched)
    assert psnr(load(train[3].input), pairs[3][0]) > 50
    assert command(*arguments, "--seed", 1).fails_with("was rendered with")


def test_traced_scenes_are_lit_by_the_environment(command):
    arguments = ["render", "traced", "--environments", "maps", "--count", 2, "--size", 48, "--samples", 4]
    Path("maps").mkdir()
    assert command(*arguments, "-o", "set").fails_with("holds no .hdr")
    panorama = np.full((16, 32, 3), 0.2, np.float32)
    panorama[3:5, ::8] = 40
    mi.Bitmap(panorama).write("maps/room.exr")
    assert command(*arguments, "-o", "set").code == 0
    pairs = [
        (load(sample.input), load(sample.diffuse)) for sample in open_dataset(Path("set"), "train").samples
    ]
    assert len(pairs) == 2
    assert all((image >= truth).all() and truth.std() > 10 for image, truth in pairs)
    assert max((image - truth).max() for image, truth in pairs) > 40
