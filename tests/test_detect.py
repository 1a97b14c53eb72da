import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from pictures import ball, files_in, load, save
from skimage import data


def test_mask_options(command, remover):
    save("a.png")
    result = remover(ball())

    def mask(*options):
        assert command("detect", "a.png", "-o", "mask.png", "--overwrite", *options).code == 0
        return load("mask.png")

    np.testing.assert_array_equal(mask(), result.mask * 255)
    np.testing.assert_allclose(mask("--soft") / 255, result.probability, atol=1e-6)
    assert mask("--threshold", 0.02).sum() > mask().sum() > mask("--threshold", 0.98).sum()
    assert mask("--dilate", 5).any(0).sum() == result.mask.any(0).sum() + 10


def test_overlay_marks_only_the_mask(command):
    save("a.png")
    command("detect", "a.png", "-o", "masks", "--overlays", "overlays")
    np.testing.assert_array_equal((load("overlays/a.png") != ball()).any(2), load("masks/a.png") > 0)


def test_json_describes_every_image(command):
    save("in/clean.png", ball(glare=False)), save("in/glare.png")
    Path("in/empty.png").touch()
    call = command("detect", "in", "-o", "masks", "--json")
    clean, empty, glare = json.loads(call.out)["images"]
    assert call.code == 1
    assert "empty" in empty["error"]
    assert (clean["glare_share"], clean["clipped_share"], clean["regions"]) == (0, 0, [])
    mask = load("masks/glare.png") > 0
    rows, columns = np.nonzero(mask)
    (region,) = glare["regions"]
    assert (region["x"], region["y"], region["width"]) == (columns.min(), rows.min(), np.ptp(columns) + 1)
    assert glare["glare_share"] == mask.mean() == region["pixels"] / mask.size
    assert glare["clipped_share"] == (ball().max(2) >= 254).mean()
    assert command("detect", "in", "-o", "masks", "--json", "--resume").out == call.out


def test_remove_writes_layers_and_takes_a_folder_of_masks(command):
    save("in/sub/a.png"), save("in/b.png"), save("in/c.png")
    save("own/sub/a.png", np.full((96, 128), 255, np.uint8)), save("own/b.png", np.zeros((96, 128), np.uint8))
    call = command(
        "remove", "in", "-o", "out", "--within", "own", "--specular", "layers", "--clipped", "clipped"
    )
    assert "own/c.png: no such file" in call.err
    assert load("layers/sub/a.png").any()
    np.testing.assert_array_equal(load("out/sub/a.png") + load("layers/sub/a.png"), ball())
    np.testing.assert_array_equal(load("out/b.png"), ball())
    np.testing.assert_array_equal(load("clipped/b.png") > 0, ball().max(2) >= 254)


def test_meshroom_masks_are_flat_and_inverted(command, remover):
    save("in/sub/a.png")
    assert command("detect", "in", "-o", "masks", "--for", "meshroom").code == 0
    np.testing.assert_array_equal(load("masks/a.png"), ~remover(ball()).mask * 255)
    assert command("detect", "in", "-o", "soft", "--for", "meshroom", "--soft").fails_with("strictly")


EXTRACT = """
import json, pycolmap
pycolmap.extract_features("db", "in", reader_options=pycolmap.ImageReaderOptions(mask_path="masks"))
pycolmap.extract_features("bare", "in")
found = {}
for name in ("db", "bare"):
    db = pycolmap.Database.open(name)
    found[name] = {i.name: db.read_keypoints(i.image_id)[:, :2].tolist() for i in db.read_all_images()}
json.dump(found, open("keypoints.json", "w"))
"""


def test_colmap_keeps_every_image_and_avoids_the_glare(command):
    save("in/cup.jpg", data.coffee()), save("in/sub/page.png", data.page())
    assert command("detect", "in", "-o", "masks", "--for", "colmap").code == 0
    assert files_in("masks") == ["cup.jpg.png", "sub/page.png.png"]
    assert set(np.unique(load("masks/cup.jpg.png"))) == {0, 255}
    # In this process, pycolmap would break Pillow's PNG writer.
    subprocess.run([sys.executable, "-c", EXTRACT], check=True, capture_output=True)
    found = json.loads(Path("keypoints.json").read_text())

    def on_glare(database, name):
        x, y = np.array(found[database][name], int).T
        return (load(f"masks/{name}.png")[y, x] == 0).sum()

    assert on_glare("bare", "cup.jpg") > 0
    assert on_glare("db", "cup.jpg") == on_glare("db", "sub/page.png") == 0
