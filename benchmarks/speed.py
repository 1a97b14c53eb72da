"""Time and peak memory on real files, each as a ratio to a baseline from the same run.

Usage: python benchmarks/speed.py [GROUP...] --photos DIR --clean DIR --clips DIR --probe DIR
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from deglare.files import find_images, is_video
from deglare.weights.catalog import SHIPPED

HERE = Path(__file__).resolve().parent
REPEATS = 2
FLOOR = (
    "import sys, pyvips as v; "
    "v.Image.new_from_array(v.Image.new_from_file(sys.argv[1]).numpy()).jpegsave('floor.jpg', Q=92)"
)


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    said: str


def measure(*arguments, repeats=1):
    """The quickest run of a Python process.

    Everything runs as a child, because a child's peak memory starts from its parent's.
    """
    runs, command = [], [sys.executable, *map(str, arguments)]
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
            said = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {command}\n{said}")
        runs.append(Measured(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6), said))
    return min(runs)


def task(*arguments):
    return measure(HERE / "tasks.py", *arguments)


def answer(measured):
    return json.loads(measured.said.splitlines()[-1])


def deglare(*arguments, **options):
    return measure("-m", "deglare", *arguments, **options)


@cache
def floor(source):
    return measure("-c", FLOOR, source, repeats=REPEATS).seconds


@cache
def removal(source, model):
    return deglare("remove", source, "-o", "out/", "--overwrite", "--model", model, repeats=REPEATS)


def row(what, measured, baseline=None):
    """Prints it, and returns the ratio to the baseline's seconds."""
    ratio = baseline and measured.seconds / baseline
    against = f"{ratio:6.2f} x {baseline:.3f} s" if baseline else ""
    print(f"  {what:42} {measured.seconds:8.3f} s {measured.megabytes:6.0f} MB {against}", flush=True)
    return ratio


def summary(what, ratios):
    print(f"{what}: median {median(ratios):.2f}, worst {max(ratios):.2f}\n", flush=True)


def files(options):
    for kind in ("photos", "clean"):
        ratios = [row(path.name, removal(path, "fast"), floor(path)) for path in getattr(options, kind)]
        summary(f"fast on --{kind}, times the floor", ratios)


def folder(options):
    sources = [*options.photos, *options.clean]
    Path("both").mkdir()
    for number, source in enumerate(sources):
        shutil.copyfile(source, f"both/{number}{source.suffix}")
    ratio = row(
        f"{len(sources)} files", deglare("remove", "both", "-o", "both-out"), sum(map(floor, sources))
    )
    summary("fast on a folder of both, times the floors", [ratio])


def best(options):
    ratios = [row(path.name, removal(path, "best"), removal(path, "fast").seconds) for path in options.photos]
    summary("best on --photos, times fast", ratios)


def arrays(options):
    task("export_probe", options.probe, "probe.onnx")
    probe, measured = answer(task("graph", "probe.onnx")), task("arrays", "fast", *options.photos)
    ratios = [
        row(f"{path.name}, {'glare' if has_glare else 'none'}", measured._replace(seconds=seconds), probe)
        for path, (seconds, has_glare) in zip(options.photos, answer(measured), strict=True)
    ]
    summary("fast on 512 x 512 arrays, times the probe", ratios)


def clips(options):
    ratios = [
        row(path.name, deglare("remove", path, "-o", "out/"), task("recode", path, "floor.mp4").seconds)
        for path in sorted(filter(is_video, options.clips.iterdir()))
    ]
    summary("fast on --clips, times recoding", ratios)


def graph(options):
    deglare("export", "fast", "-o", "fast.onnx")
    decibels = answer(task("agreement", "fast.onnx", *options.photos))
    print(
        f"The graph in OpenCV and the command: median {median(decibels):.1f} dB, worst {min(decibels):.1f}\n"
    )


def papers(options):
    for model in (name for name, model in SHIPPED.items() if not model.guided):
        ratios = [row(path.name, removal(path, model), floor(path)) for path in options.photos]
        summary(f"{model} on --photos, times the floor", ratios)


def glints(options):
    for megapixels in (12, 45):
        task("glints", source := f"{megapixels}.jpg", megapixels)
        row(f"glints everywhere, {megapixels} MP", removal(source, "fast"), floor(source))


def page(options):
    source = options.photos[0]
    for route, count in (("page/preview", 1), ("api/remove", 1), ("api/remove", 50)):
        measured = task("upload", source, route, count)
        row(f"{route}: {count} at once", measured._replace(seconds=answer(measured)), count * floor(source))


def research(options):
    row("render scenes: 100 pairs", deglare("render", "scenes", "-o", "scenes"))
    row("render parts: 12 pairs", deglare("render", "parts", "-o", "parts", "--count", 1))
    task("shots", "shots")
    row(
        "render traced: 10 pairs",
        deglare("render", "traced", "--environments", "shots", "-o", "traced", "--count", 10),
    )
    row("pairs: a stack of 24 shots of 1 MP", deglare("pairs", "shots/stack", "-o", "fitted"))
    for model in SHIPPED:
        row(f"evaluate: {model}, 100 pairs", deglare("evaluate", "scenes", "--model", model))
        arguments = ("fine-tune", "--from", model, "--data", "scenes", "-o", f"run-{model}", "--steps", 20)
        row(f"train: {model}, 20 steps and export", deglare("train", *arguments))


def main():
    usual = (files, folder, best, arrays, clips, graph)
    groups = {group.__name__: group for group in (*usual, papers, glints, page, research)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"Of {', '.join(groups)}. The first six by default.")
    for name, meaning in {
        "photos": "Photos with glare. Those under 4 megapixels are left out.",
        "clean": "Photos without glare.",
        "clips": "H.264 videos.",
        "probe": "A network to compare with: net.py and small.safetensors.",
    }.items():
        parser.add_argument(f"--{name}", type=lambda text: Path(text).resolve(), required=True, help=meaning)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    # An install has its bytecode, so the children must not compile the source at every start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    options.photos = [Path(path) for path in answer(task("large", *find_images(options.photos)))]
    options.clean = find_images(options.clean)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for group in [groups[name] for name in options.groups] or usual:
            group(options)


if __name__ == "__main__":
    main()
