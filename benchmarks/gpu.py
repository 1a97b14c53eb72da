"""Check a GPU's results against the CPU's for every model, time it, and write the table for docs/speed.md.

Usage: python benchmarks/gpu.py --output FILE.md [--rehearse]

It exits with 1 if a result is further than 45 dB from the CPU's, or if ONNX Runtime cannot use the GPU.
"""

import argparse
import logging
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tasks import EXAMPLE, median_seconds, psnr

import deglare
from deglare.networks.storage import load_network
from deglare.training import loop
from deglare.training.batches import Sources
from deglare.training.recipes import find_recipe
from deglare.weights.catalog import SHIPPED, locate
from deglare.weights.graphs import CPU, CUDA, runtime

AGREEMENT_DB = 45


@dataclass(frozen=True)
class Setup:
    device: str = "cuda"
    provider: str = CUDA
    size: tuple[int, int] = (1920, 1080)
    batch: int = 16
    seconds: float = 3
    """How long each thing is timed for."""
    training: dict[str, int] = field(default_factory=lambda: {"length": 60})


REHEARSAL = Setup("cpu", CPU, (96, 64), 2, 0, {"length": 3, "batch_size": 2, "crop_size": 32})


def arrays(model, pixels, setup):
    """Agreement in dB, and pictures a second."""
    remover = deglare.Remover(model, setup.device)
    agreement = psnr(remover(pixels).diffuse, deglare.Remover(model, "cpu")(pixels).diffuse)
    return agreement, 1 / median_seconds(lambda: remover(pixels), setup.seconds)


def tensors(model, pixels, setup):
    remover = deglare.Remover(model, setup.device)
    batch = torch.tensor(pixels, device=setup.device).movedim(2, 0).repeat(setup.batch, 1, 1, 1)
    diffuse = remover(batch).diffuse
    assert diffuse.device == batch.device
    agreement = psnr(diffuse[-1].movedim(0, 2).cpu().numpy(), deglare.Remover(model, "cpu")(pixels).diffuse)
    # Reading one value waits for the device.
    seconds = median_seconds(lambda: remover(batch).diffuse[-1, 0, 0, 0].item(), setup.seconds)
    return agreement, setup.batch / seconds


class Stopwatch:
    def started(self, description, done, steps):
        self.times = []

    def advanced(self, done, loss, saved):
        if not np.isfinite(loss):
            sys.exit(f"the loss of step {done} is {loss}")
        if not saved:
            self.times.append(time.perf_counter())


def training(model, scratch, setup):
    """Steps of fine-tuning a second."""
    network, header = load_network(locate(model).weights)
    recipe, watch = replace(find_recipe("fine-tune", header), **setup.training), Stopwatch()
    sources, loop.LOG_EVERY = Sources(scratch / "pairs"), 1  # The listener hears only of logged steps.
    loop.train(
        recipe, scratch / model, sources, watch, parts={}, start=network, device=setup.device, export=False
    )
    return 1 / np.median(np.diff(watch.times))


def make_pairs(folder):
    photo = Image.open(EXAMPLE)
    for name, image in (("input", photo), ("diffuse", Image.fromarray(deglare.remove(photo).diffuse))):
        (folder / name).mkdir(parents=True)
        for number in range(4):
            image.rotate(90 * number, expand=True).save(folder / name / f"{number}.png")


def table(setup, scratch):
    """Its lines, and the worst agreement."""
    pixels, agreements = np.array(Image.open(EXAMPLE).resize(setup.size)), []
    make_pairs(scratch / "pairs")
    machine = torch.cuda.get_device_name() if setup.device == "cuda" else "the CPU, as a rehearsal"
    lines = [
        f"Frames a second at {setup.size[0]} x {setup.size[1]}, and dB from the CPU's result, on {machine}, "
        f"with PyTorch {torch.__version__} and ONNX Runtime {runtime().__version__}.",
        "",
        f"| Model | Arrays, ONNX Runtime | Arrays, PyTorch | Tensors, in batches of {setup.batch} "
        "| Fine-tuning, steps a second |",
        "|---|---|---|---|---|",
    ]
    for model in SHIPPED:
        routes = (arrays, model), (arrays, locate(model).weights), (tensors, model)
        measured = [route(given, pixels, setup) for route, given in routes]
        agreements += [agreement for agreement, _ in measured]
        cells = [f"{rate:.0f}, {agreement:.0f} dB" for agreement, rate in measured]
        lines.append(f"| `{model}` | {' | '.join(cells)} | {training(model, scratch, setup):.1f} |")
        print(lines[-1], flush=True)
    return lines, np.min(agreements)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--rehearse", action="store_true", help="On the CPU, with tiny pictures.")
    options = parser.parse_args()
    setup = REHEARSAL if options.rehearse else Setup()
    if setup.device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA GPU")
    if setup.provider not in runtime().get_available_providers():
        sys.exit("onnxruntime-gpu is not installed")
    # A provider that fails is passed over with a warning, and PyTorch would be timed under its name.
    warnings = BufferingHandler(capacity=1000)
    logging.getLogger("deglare").addHandler(warnings)
    with tempfile.TemporaryDirectory() as scratch:
        lines, worst = table(setup, Path(scratch))
    problems = sorted({record.getMessage() for record in warnings.buffer})
    if not worst >= AGREEMENT_DB:
        problems.append(f"a result is only {worst:.0f} dB from the CPU's")
    options.output.write_text("\n".join([*lines, *(f"\nFailed: {each}" for each in problems), ""]))
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
