"""`deglare evaluate` on labelled spots, and on pictures without glare."""

import json
from pathlib import Path

import numpy as np
import pytest
from pictures import ball, psnr, save

HEADER = "name,x,y,height,glare\n"
# Each spot: whether it is glare, its height, and the levels that the tool takes from it.
SPOTS = [(1, 100, 50), (1, 100, 49), (1, 100, 0), (1, 60, 60), (0, 100, 20), (0, 100, 19), (0, 20, 7)]
ROWS = "".join(f"shelf/a,{30 + 60 * n},20,{height},{glare}\n" for n, (glare, height, _) in enumerate(SPOTS))


def scores(command, *arguments):
    return json.loads(command("evaluate", *arguments, "--json").out)["methods"]


@pytest.fixture
def spots(command):
    """A picture of twice the size at which its spots are placed."""
    image = np.full((80, 1024, 3), 90, np.uint8)
    result = image.copy()
    for number, (_, height, lost) in enumerate(SPOTS):
        patch = np.s_[20:60, 40 + 120 * number : 80 + 120 * number]
        image[patch], result[patch] = 90 + height, 90 + height - lost
    save("set/input/shelf/a.png", image), save("tool/shelf/a.png", result)
    save("set/input/unlabelled.png")
    return Path("set/spots.csv")


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + ROWS).encode(),
        (HEADER.title() + ROWS.replace("/a,", "\\a.png, ") + ",,,,\n\n")
        .replace("\n", "\r\n")
        .encode("utf-8-sig"),
    ],
    ids=["plain", "spreadsheet"],
)
def test_spots_are_removed_or_harmed_by_the_height_that_they_lose(command, spots, content):
    spots.write_bytes(content)
    unchanged, tool = scores(command, "set", "--outputs", "tool", "--report", "report.html")
    assert (unchanged["removed"], unchanged["harmed"]) == (0, 0)
    assert (tool["removed"], tool["harmed"], tool["psnr"]) == (50, pytest.approx(100 / 3), None)
    assert [image["name"] for image in tool["images"]] == ["shelf/a"]
    assert "tool: 2 removed, 1 harmed" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HEADER, "holds no spots"),
        (HEADER + "shelf/b,1,1,50,1\n", "not in the data set: shelf/b"),
        (HEADER + "shelf/a,700,20,50,1\n", "placed on the picture at 512 x 40"),
        (HEADER + "shelf/a,-1,20,50,1\n", "no spot at x -1"),
        (HEADER + "shelf/a,1,1,0,1\n", "height under 1"),
        (HEADER + "shelf/a,1,1,50,1\nshelf/a,1,1,50\n", "line 3"),
        ((HEADER + ROWS).replace(",", ";"), "commas between name"),
    ],
)
def test_bad_spots_are_named(command, spots, content, words):
    spots.write_text(content)
    assert command("evaluate", "set", "--outputs", "tool").fails_with(words)


def test_a_model_removes_a_labelled_highlight(command):
    save("set/input/a.png")
    Path("set/spots.csv").write_text(HEADER + "a,64,48,150,1\n")
    heading, _, fast = command("evaluate", "set").out.splitlines()[:3]
    assert (heading.split(), fast.split()) == (["Method", "Removed%"], ["fast", "100.0"])


@pytest.mark.parametrize("arguments", [["set"], ["set/input", "--glare-free"]])
def test_any_change_to_a_picture_without_glare_is_harm(command, arguments):
    image = np.full((10, 10, 3), 120, np.uint8)
    result = image.copy()
    result[0], result[1], result[2, :, 0] = 107, 108, 90
    for name, changed in (("a", result), ("b", image)):
        save(f"set/input/{name}.png", image), save(f"tool/{name}.png", changed)
    unchanged, tool = scores(command, *arguments, "--outputs", "tool", "--report", "report.html")
    assert (unchanged["changed"], unchanged["psnr"]) == (0, 60)
    assert (tool["changed"], tool["worst"]) == pytest.approx((5, 10))
    assert (tool["psnr"], tool["f1"]) == (pytest.approx((psnr(result, image) + 60) / 2), None)
    assert "tool: 10.00% changed" in Path("report.html").read_text()


@pytest.mark.parametrize("stranger", ["gt/a.png", "labels.csv"])
def test_a_misnamed_truth_is_not_taken_for_no_glare(command, stranger):
    save("set/input/a.png"), save(f"set/{stranger}", format="PNG")
    assert command("evaluate", "set").fails_with(f"has {Path(stranger).parts[0]} beside input/")


def test_masks_cannot_show_harm(command):
    save("set/input/a.png"), save("tool/mask/a.png", ball()[..., 0] * 0)
    assert command("evaluate", "set", "--outputs", "tool").fails_with("holds only masks")
