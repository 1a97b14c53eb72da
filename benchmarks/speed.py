"""Time and peak memory of every interface and model, each as a ratio to a baseline from the same run.

Usage: python benchmarks/speed.py [GROUP...] [--model NAME]... [--megapixels N...] [--probe FILE.onnx]
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDER_FILES = 20
VIDEO_FRAMES = 90
GLARE = ("little", "much")


def measure(*arguments, repeats=1):
    """The least seconds, the peak megabytes and any baseline's seconds, of a Python process.

    Everything runs as a child, because a child's peak memory starts from its parent's. One that prints
    `seconds N` has timed a part of itself, and `baseline N` something to compare it with.
    """
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
            said = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {command}\n{said}")
        own = dict(re.findall(r"^(seconds|baseline) (\S+)", said, re.MULTILINE))
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6)
        runs.append((float(own.get("seconds", seconds)), peak, float(own.get("baseline", "nan"))))
    return min(runs)


def task(*arguments, **options):
    return measure(HERE / "tasks.py", *arguments, **options)


def deglare(*arguments, **options):
    return measure("-m", "deglare", *arguments, **options)


def floor(source):
    code = "import sys, pyvips as v; v.Image.new_from_array(v.Image.new_from_file(sys.argv[1]).numpy())"
    return "I/O floor", measure("-c", code + ".jpegsave('floor.jpg', Q=92)", source, repeats=3)[0]


def picture(megapixels, glare):
    path = Path(f"{megapixels:g}-{glare}.jpg")
    if not path.exists():
        task("picture", path, megapixels, glare)
    return path


def row(what, measured, baseline=None):
    seconds, peak, *_ = measured
    ratio = f"{seconds / baseline[1]:6.2f} x {baseline[0]} ({baseline[1]:.3f} s)" if baseline else ""
    print(f"{what:44} {seconds:8.3f} s {peak:6.0f} MB {ratio}", flush=True)


def cases(options):
    """Only `fast` runs at every size, since the others take minutes at the largest."""
    for model, megapixels, glare in itertools.product(options.model, options.megapixels, GLARE):
        if model == "fast" or (megapixels <= 12 and glare == "much"):
            yield f"{model}, {megapixels:g} MP, {glare} glare", model, picture(megapixels, glare)


def api(options):
    for model, glare in itertools.product(options.model, GLARE):
        source = picture(0.26, glare)
        probe = options.probe and ("the probe", task("graph", options.probe)[0])
        row(f"API: {model}, 512 x 512, {glare} glare", task("array", source, model), probe)
    for name, model, source in cases(options):
        row(f"API: {name}", task("array", source, model))


def eager(options):
    for model in (model for model in options.model if model != "best"):
        measured = task("eager", picture(0.26, "much"), model)
        row(f"API: {model}, 512 x 512, beside PyTorch", measured, ("eager PyTorch", measured[2]))


def file(options):
    row("help", deglare("--help", repeats=3), floor(picture(12, "much")))
    for name, model, source in cases(options):
        arguments = ("remove", source, "-o", "out.jpg", "--overwrite", "--model", model)
        row(f"file: {name}", deglare(*arguments, repeats=3 if model == "fast" else 1), floor(source))


def dense(options):
    """The worst cases: glints everywhere, so that nothing can be passed over."""
    for glare in ("many", "dense"):
        source = picture(12, glare)
        measured = deglare("remove", source, "-o", "out.jpg", "--overwrite", repeats=3)
        row(f"file: fast, 12 MP, {glare} glints", measured, floor(source))


def folder(options):
    for glare in GLARE:
        source = picture(12, glare)
        Path(glare).mkdir()
        for number in range(FOLDER_FILES):
            Path(glare, f"{number}.jpg").write_bytes(source.read_bytes())
        seconds, peak, _ = deglare("remove", glare, "-o", f"{glare}-out")
        row(f"folder: fast, 12 MP, {glare} glare, a file", (seconds / FOLDER_FILES, peak), floor(source))


def video(options):
    for glare in GLARE:
        task("video", picture(1.3, glare), f"{glare}.mp4", VIDEO_FRAMES)
        recoding = "recoding", task("recode", f"{glare}.mp4", "floor.mp4")[0]
        row(
            f"video: {VIDEO_FRAMES} frames, 720p, {glare} glare",
            deglare("remove", f"{glare}.mp4", "-o", "out"),
            recoding,
        )


def page(options):
    for megapixels, route in itertools.product((0.26, 12), ("page/preview", "api/remove")):
        source = picture(megapixels, "much")
        row(f"{route}: {megapixels:g} MP", task("upload", source, route, 1), floor(source))
    row("api/remove: 50 uploads of 12 MP at once", task("upload", picture(12, "much"), "api/remove", 50))


def research(options):
    row("render scenes: 100 pairs", deglare("render", "scenes", "-o", "scenes"))
    row("render parts: 12 pairs", deglare("render", "parts", "-o", "parts", "--count", 1))
    task("shots", "shots")
    row(
        "render traced: 10 pairs",
        deglare("render", "traced", "--environments", "shots", "-o", "traced", "--count", 10),
    )
    row("pairs: a stack of 24 shots of 1 MP", deglare("pairs", "shots/stack", "-o", "fitted"))
    for model in options.model:
        row(f"evaluate: {model}, 100 pairs", deglare("evaluate", "scenes", "--model", model))
        arguments = ("fine-tune", "--from", model, "--data", "scenes", "-o", f"run-{model}", "--steps", 20)
        row(f"train: {model}, 20 steps and export", deglare("train", *arguments))


def main():
    groups = {group.__name__: group for group in (api, eager, file, dense, folder, video, page, research)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"Of {', '.join(groups)}. All by default.")
    parser.add_argument("--model", action="append", help="All shipped models by default.")
    parser.add_argument("--megapixels", nargs="+", type=float, default=[0.04, 2, 12, 45])
    parser.add_argument("--probe", type=os.path.abspath, help="A network to compare with at 512 x 512.")
    options = parser.parse_args()
    options.model = options.model or ["fast", "best", "mspat", "attention-gan"]
    if unknown := set(options.groups) - set(groups):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in options.groups or groups:
            groups[name](options)


if __name__ == "__main__":
    main()
