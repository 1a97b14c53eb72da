import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import ball, load, psnr, save
from skimage import metrics as reference

from deglare.evaluation import metrics


@pytest.mark.parametrize("channels", [1, 3])
def test_removal_metrics_match_scikit_image(channels):
    truth = np.moveaxis(ball(41, 50), 2, 0)[:channels] / 255
    result = (truth + np.random.default_rng(0).normal(0, 0.05, truth.shape)).clip(0, 1)
    error = metrics.mse(result, truth)
    assert error == pytest.approx(reference.mean_squared_error(truth, result))
    assert metrics.psnr(error) == pytest.approx(
        reference.peak_signal_noise_ratio(truth, result, data_range=1)
    )
    options = {"data_range": 1, "channel_axis": 0, "gaussian_weights": True, "use_sample_covariance": False}
    assert metrics.ssim(result, truth) == pytest.approx(
        reference.structural_similarity(truth, result, **options)
    )
    assert (metrics.psnr(0), metrics.ssim(truth[:, :2], truth[:, :2])) == (60, pytest.approx(1))


def test_detection_metrics_on_a_worked_case():
    truth = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 0], bool)
    found = np.array([1, 1, 1, 0, 1, 1, 0, 0, 0, 0], bool)
    counts = metrics.Confusion.of(found[:3], truth[:3]) + metrics.Confusion.of(found[3:], truth[3:])
    assert (counts.accuracy, counts.f1, counts.ber) == pytest.approx((0.7, 6 / 9, 50 * (2 / 6 + 1 / 4)))
    nothing = metrics.Confusion.of(found[6:], truth[6:])
    assert (nothing.accuracy, nothing.f1, nothing.ber) == (1, None, None)


@pytest.fixture
def data(command):
    for name, spot in (("a", 3), ("<b>", 5)):
        save(f"data/input/{name}.png", ball(spot=spot))
        for folder in ("data/diffuse", "perfect"):
            save(f"{folder}/{name}.png", ball(spot=spot, glare=False))


@pytest.mark.usefixtures("data")
def test_models_and_other_tools_stand_beside_the_input(command, remover):
    call = command("evaluate", "data", "--model", "fast", "--outputs", "perfect", "--json")
    unchanged, fast, perfect = json.loads(call.out)["methods"]
    expected = np.mean([psnr(remover(ball(spot=s)).diffuse, ball(spot=s, glare=False)) for s in (3, 5)])
    assert (unchanged["name"], unchanged["gain"], unchanged["ber"]) == ("input", 0, 50)
    assert (fast["psnr"], fast["gain"]) == pytest.approx((expected, expected - unchanged["psnr"]), abs=0.01)
    assert (perfect["psnr"], perfect["f1"], perfect["ssim"]) == pytest.approx((60, 1, 1))
    raw = json.loads(command("evaluate", "data", "--raw", "--json").out)
    assert "raw output" in raw["protocol"][1]
    assert raw["methods"][1]["psnr"] == pytest.approx(expected, abs=3)


@pytest.mark.usefixtures("data")
def test_table_and_report_need_no_pytorch():
    script = "import sys; sys.modules['torch'] = None; import deglare.__main__"
    arguments = ["evaluate", "data", "--report", "report.html", "--device", "cpu"]
    table = subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, capture_output=True, text=True
    )
    assert [line.split()[0] for line in table.stdout.splitlines()[:3]] == ["Method", "input", "fast"]
    page = Path("report.html").read_text()
    assert "Worst cases of fast" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert page.count("src=") == page.count('src="data:image/') > 0


@pytest.mark.usefixtures("data")
def test_a_set_of_masks_has_no_removal_scores(command):
    Path("data/diffuse").rename("data/mask")
    fast = json.loads(command("evaluate", "data", "--json", "--report", "report.html").out)["methods"][1]
    assert fast["psnr"] is None
    assert 0 < fast["accuracy"] < 1


@pytest.mark.usefixtures("data")
def test_missing_and_resized_outputs_are_named(command):
    save("perfect/a.png", ball(8, 8))
    assert command("evaluate", "data", "--outputs", "perfect").fails_with("perfect/a.png: is 8 x 8")
    Path("perfect/a.png").unlink()
    assert command("evaluate", "data", "--outputs", "perfect").fails_with("a.png: has no output")


def scored(command, *arguments):
    return json.loads(command("evaluate", *arguments, "--json").out)


@pytest.mark.usefixtures("data")
def test_a_model_and_its_saved_files_score_alike(command):
    assert command("remove", "data/input", "-o", "saved", "--masks", "masks").code == 0
    result = scored(command, "data", "--model", "fast", "--outputs", "saved")
    _, model, saved = result["methods"]
    assert (model["masks"], saved["masks"]) == ("derived", "derived")
    assert (model["f1"], model["ber"], model["psnr"]) == (saved["f1"], saved["ber"], saved["psnr"])
    assert any("no masks in saved" in line for line in result["protocol"])
    assert command("evaluate", "data", "--outputs", "saved").out.splitlines()[2].split()[1] == "derived"

    Path("masks").rename("saved/mask")
    _, own, saved = scored(command, "data", "--model", "fast", "--outputs", "saved")["methods"]
    assert (own["masks"], saved["masks"]) == ("own", "own")
    assert (own["f1"], own["psnr"]) == (saved["f1"], saved["psnr"])
    assert own["f1"] != model["f1"]


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(("place", "white"), [("tool/mask", 255), ("tool", 255), ("tool", 1), ("tool", 200)])
def test_masks_alone_are_scored_as_masks(command, place, white):
    for name in ("a", "<b>"):
        mask = (load(f"data/input/{name}.png")[..., 2] > 200).astype(np.uint8)
        save(f"data/mask/{name}.png", mask * 255), save(f"{place}/{name}.png", mask * white)
    result = scored(command, "data", "--outputs", "tool", "--outputs", "perfect", "--report", "report.html")
    _, tool, perfect = result["methods"]
    assert (tool["masks"], tool["f1"], tool["psnr"]) == ("own", 1, None)
    assert (perfect["masks"], perfect["psnr"]) == ("derived", 60)
    assert any("only masks in tool" in line for line in result["protocol"])
