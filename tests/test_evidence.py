"""The scripts that make the papers' tables and the photogrammetry figures."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from accelerate.state import AcceleratorState
from pictures import ball, load, save
from scipy.spatial.transform import Rotation

import deglare
from deglare.training import loop
from deglare.training.recipes import RECIPES

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
import paper_tables
import photogrammetry
from claims import Claim, judge
from orbits import DISTANCE, Orbit, render, view_name


@pytest.mark.parametrize(
    ("claim", "verdict", "lead"),
    [
        (Claim("psnr", ["full"], ["poor"]), "holds", 1),
        (Claim("psnr", ["full"], ["poor", "near"]), "within the noise", 0.3),
        (Claim("psnr", ["full"], ["poor", "near", "good"]), "fails", -1),
        (Claim("mse", ["full"], ["good"]), "holds", 1),
    ],
)
def test_a_claim_is_judged_by_its_weakest_pair(claim, verdict, lead):
    values = {"poor": [29], "full": [29.9, 30, 30.1], "near": [29.7], "good": [31]}
    runs = {name: [{"psnr": value, "mse": value} for value in each] for name, each in values.items()}
    # Student's t with two degrees of freedom is 2.92 at 95%.
    margin = 2.92 * 0.1 * (1 / 3 + 1) ** 0.5
    assert judge(claim, runs) == (verdict, pytest.approx(lead), pytest.approx(margin, abs=1e-4))


@pytest.mark.parametrize("paper", paper_tables.PAPERS.values(), ids=paper_tables.PAPERS)
def test_a_table_plans_enough_steps_and_seeds_for_its_claims(paper):
    planned = paper_tables.plan(paper, 3, None, full_size=False)
    assert [recipe.seed for variant, recipe in planned if variant == paper.recipes[0].name] == [0, 1, 2]
    assert all(recipe.unit == "steps" and recipe.length >= 3000 for _, recipe in planned)
    named = {name for claim in paper.claims for name in (*claim.better, *claim.worse)}
    assert named == {variant for variant, _ in planned}


def test_a_table_resumes_and_a_rehearsal_gives_no_verdicts(command, monkeypatch, capfd, request):
    request.addfinalizer(lambda: AcceleratorState._reset_state(reset_partial_state=True))
    monkeypatch.setattr(loop, "export_onnx", lambda weights, target: None)
    for name in ("mspat-small", "mspat-7-small"):
        monkeypatch.setitem(RECIPES, name, replace(RECIPES[name], crop_size=32, batch_size=2))
    claims = [Claim("psnr", ["mspat"], ["mspat-7"])]
    paper = replace(
        paper_tables.PAPERS["karacan"], recipes=[RECIPES["mspat"], RECIPES["mspat-7"]], claims=claims
    )
    monkeypatch.setitem(paper_tables.PAPERS, "karacan", paper)
    for split, spot in (("train", 2), ("test", 3)):
        save(f"set/{split}/input/a.png", ball(32, 32, spot=spot))
        save(f"set/{split}/diffuse/a.png", ball(32, 32, spot=spot, glare=False))
    arguments = ["karacan", "-o", "runs", "--steps", "2", "--seeds", "2", "--device", "cpu", "--data"]
    paper_tables.main([*arguments, "set"])
    first = capfd.readouterr().out
    assert "| mspat ahead of mspat-7 | PSNR |" in first
    assert "too few steps" in first
    scores = json.loads(Path("runs/scores.json").read_text())
    assert {name: len(runs) for name, runs in scores.items()} == {"input": 1, "mspat": 2, "mspat-7": 1}
    assert scores["mspat"][0]["mse"] != scores["mspat"][1]["mse"]

    paper_tables.main([*arguments, "set"])
    second = capfd.readouterr()
    assert (second.out, second.err.count("resuming after step 2")) == (first, 3)
    with pytest.raises(SystemExit):
        paper_tables.main([*arguments, "set/train"])
    assert "needs pairs in both" in capfd.readouterr().err


def test_reconstruction_errors_do_not_depend_on_the_models_frame():
    orbit, turn, shift = Orbit("faint", "fixed"), Rotation.from_rotvec([0.3, -1, 2]), np.array([4, 5, 6])
    directions = Rotation.random(10, 0).apply([1, 0, 0])
    heights = np.array([1] * 9 + [5]) * DISTANCE / orbit.focal_length
    points = directions * (orbit.radius(directions) + heights)[:, None]
    poses = {}
    for view in range(5):
        centre, rotation = orbit.camera(view)
        rotation = Rotation.from_euler("x", 2, degrees=True).as_matrix() @ rotation @ turn.as_matrix().T
        poses[view_name(view)] = np.column_stack([rotation, -rotation @ (3 * turn.apply(centre) + shift)])
    found = photogrammetry.errors(orbit, {"poses": poses, "points": 3 * turn.apply(points) + shift})
    assert found == pytest.approx((2, 0, 1, 10), abs=1e-6)


def test_an_orbit_is_traced_through_its_known_cameras_and_kept(tmp_path):
    orbit = Orbit("faint", "turntable", views=1, size=64)
    render(orbit, tmp_path)
    shot, truth = (load(tmp_path / layer / view_name(0)).astype(int) for layer in ("input", "diffuse"))
    assert (shot - truth).max() > 50
    directions = Rotation.random(50_000, 0).apply([1, 0, 0])
    centre, rotation = orbit.camera(0)
    seen = (directions * orbit.radius(directions)[:, None] - centre) @ rotation.T
    x, y = (seen[:, :2] / seen[:, 2:] * orbit.focal_length + 32).astype(int).clip(0, 63).T
    outline = np.zeros((64, 64), bool)
    outline[y, x] = True
    assert np.mean(outline != truth.any(2)) < 0.02
    with pytest.raises(deglare.OutputError, match="was rendered with"):
        render(replace(orbit, size=32), tmp_path)
