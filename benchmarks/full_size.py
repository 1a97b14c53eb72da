"""Time and peak memory of `deglare remove` on large JPEGs, beside only reading and writing them.

Usage: python benchmarks/full_size.py [MEGAPIXELS...] [--model NAME]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "coffee.jpg"
# Both run as children, because a child's peak memory starts from its parent's.
MAKE = """
import sys, pyvips
photo = pyvips.Image.new_from_file(sys.argv[1]).resize(3)
width = round((float(sys.argv[3]) * 1.5e6) ** 0.5)
photo.replicate(20, 20).crop(0, 0, width, round(width / 1.5)).jpegsave(sys.argv[2], Q=92)
"""
FLOOR = """
import sys, pyvips
pyvips.Image.new_from_array(pyvips.Image.new_from_file(sys.argv[1]).numpy()).jpegsave(sys.argv[2], Q=92)
"""


def measure(*arguments):
    """Seconds and peak megabytes of a Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megapixels", nargs="*", type=float, default=[0.25, 12, 120])
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    print("    MP  seconds  x floor  peak MB")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.jpg"), Path(folder, "out.jpg")
        for megapixels in options.megapixels:
            measure("-c", MAKE, EXAMPLE, source, megapixels)
            floor, _ = measure("-c", FLOOR, source, target)
            command = ("remove", source, "-o", target, "--overwrite", "--model", options.model)
            seconds, peak = measure("-m", "deglare", *command)
            print(f"{megapixels:6g} {seconds:8.2f} {seconds / floor:8.1f} {peak:8.0f}")


if __name__ == "__main__":
    main()
