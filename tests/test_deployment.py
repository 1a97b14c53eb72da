"""The exported graph in another runtime, and deglare as one step of a pipeline."""

import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from pictures import ball, files_in, load, psnr, save
from PIL import ExifTags, Image
from skimage import data

import deglare
from deglare.media.tags import as_shown, as_stored

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "mode", "size"),
    [("fast", "RGB", (1280, 960)), ("fast", "L", (450, 300)), ("best", "RGB", (450, 300))],
)
def test_the_graph_in_opencv_gives_the_commands_result(command, exported, name, mode, size):
    Image.fromarray(data.coffee()).convert(mode).resize(size).save("a.png")
    subprocess.run([sys.executable, EXAMPLES / "opencv_dnn.py", exported(name), "a.png", "b.png"], check=True)
    assert command("remove", "a.png", "-o", "c.png", "--model", name, "--device", "cpu").code == 0
    assert load("b.png").shape == load("c.png").shape
    assert psnr(load("b.png"), load("c.png")) > max(45, psnr(load("a.png"), load("c.png")) + 10)


@pytest.mark.parametrize("name", ["fast", "mspat"])
def test_the_graph_keeps_gray_saved_as_rgb_gray(exported, name):
    network, gray = cv2.dnn.readNetFromONNX(exported(name)), ball()[..., 1]
    network.setInput(cv2.dnn.blobFromImage(np.dstack([gray] * 3), 1 / 255), "image")
    diffuse = network.forward("diffuse")[0]
    assert (diffuse == diffuse[0]).all()
    assert diffuse[0, 48, 64] < 0.9


@pytest.mark.parametrize(
    ("mode", "shown"),
    [("RGB", "RGB"), ("RGBA", "RGBA"), ("L", "L"), ("P", "RGB"), ("CMYK", "RGB"), ("1", "L")],
)
def test_a_pil_image_gives_what_its_array_gives(remover, mode, shown):
    image = Image.fromarray(ball()).convert(mode)
    np.testing.assert_array_equal(remover(image).diffuse, remover(np.array(image.convert(shown))).diffuse)


def test_a_pil_image_keeps_its_depth_and_is_judged_upright(remover, tmp_path):
    deep = ball()[..., 1] * np.uint16(257)
    for image in (Image.fromarray(deep), Image.fromarray(deep.astype(np.int32))):
        np.testing.assert_array_equal(remover(image).diffuse, remover(deep).diffuse)
    exif, upright = Image.Exif(), data.coffee()[:300, :400]
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(
        save(tmp_path / "a.png", np.ascontiguousarray(as_stored(upright, 6)), exif=exif)
    ) as image:
        np.testing.assert_array_equal(as_shown(remover(image).diffuse, 6), remover(upright).diffuse)


def test_a_cut_pil_image_is_an_image_error(remover, tmp_path):
    path = save(tmp_path / "a.jpg", data.coffee())
    path.write_bytes(path.read_bytes()[:5000])
    with Image.open(path) as image, pytest.raises(deglare.ImageError, match="cannot be read"):
        remover(image)


def test_threads_change_no_result_and_survive_a_pickle(command):
    save("in/a.png", data.coffee()), save("in/b.png")
    for threads in (1, 4):
        assert command("remove", "in", "-o", f"out{threads}", "--threads", threads).code == 0
    assert Path("out1/a.png").read_bytes() == Path("out4/a.png").read_bytes()
    assert pickle.loads(pickle.dumps(deglare.Remover(threads=3))).threads == 3
    with pytest.raises(deglare.OptionError, match="threads must be"):
        deglare.Remover(threads=0)


COUNT_THREADS = """
import os, sys, threading
if sys.argv[1] == "affinity":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import numpy, deglare
from deglare.weights.graphs import runtime
runtime()
before = os.listdir("/proc/self/task")
threading.Thread.start = None
remover = deglare.Remover(device="cpu", threads=None if sys.argv[1] == "affinity" else 1)
assert remover(numpy.load(sys.argv[2])).mask.any()
assert os.listdir("/proc/self/task") == before
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
@pytest.mark.parametrize("limit", ["affinity", "threads"])
def test_one_core_means_no_other_thread(tmp_path, limit):
    np.save(tmp_path / "a.npy", np.asarray(Image.fromarray(data.coffee()).resize((2400, 1600))))
    subprocess.run([sys.executable, "-c", COUNT_THREADS, limit, tmp_path / "a.npy"], check=True)


def test_the_data_loader_example_makes_batches(tmp_path):
    paths = [save(tmp_path / "a.png")] * 3
    said = subprocess.check_output([sys.executable, EXAMPLES / "data_loader.py", *paths], text=True)
    assert said == "(3, 3, 384, 384)\n"


def test_the_ray_examples_steps_keep_names_and_tags(tmp_path):
    example, exif = runpy.run_path(EXAMPLES / "ray_data.py"), Image.Exif()
    exif[ExifTags.Base.Artist] = "Ada"
    save(tmp_path / "in/deep/a.jpg", exif=exif, quality=95)
    (row,) = map(example["Deglare"](), example["rows_for"](tmp_path / "in", tmp_path / "out"))
    assert row["glare_share"] > 0
    assert files_in(tmp_path / "out") == ["deep/a.jpg"]
    with Image.open(row["target"]) as result:
        assert result.getexif()[ExifTags.Base.Artist] == "Ada"
        assert psnr(np.array(result), ball(glare=False)) > psnr(ball(), ball(glare=False)) + 8
