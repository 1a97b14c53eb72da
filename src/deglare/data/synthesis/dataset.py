"""Synthesized pairs as a plain data set on disk."""

from collections.abc import Iterator
from pathlib import Path

from deglare.data.synthesis.synthesizer import Synthesizer
from deglare.data.writing import check_unused, write_png

PAIRS_AT_ONCE = 32
LAYERS = ("input", "diffuse", "mask")


def write_scenes(synthesizer: Synthesizer, folder: Path, count: int, seed: int) -> Iterator[str]:
    """Write `count` pairs with their masks, yielding each name. A larger count only adds to the end."""
    check_unused(*(folder / layer for layer in LAYERS))
    for first in range(0, count, PAIRS_AT_ONCE):
        # Training uses up to four seed numbers, so these pairs are new to any model.
        pairs = synthesizer.draw(PAIRS_AT_ONCE, seed, first, 0, 0, 1)
        numbers = range(first, min(first + PAIRS_AT_ONCE, count))
        for number, *pictures in zip(numbers, pairs.image, pairs.diffuse, pairs.mask, strict=False):
            name = f"{number:06d}.png"
            for layer, picture in zip(LAYERS, pictures, strict=True):
                pixels = (picture * 255).round().byte().permute(1, 2, 0).squeeze(2)
                write_png(pixels.cpu().numpy(), folder / layer / name)
            yield name
