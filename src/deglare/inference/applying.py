"""From findings to a result, in the picture's own samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from deglare.inference.levels import BAND, Level
from deglare.inference.pyramid import Finding
from deglare.inference.result import Result
from deglare.media.encoding import Encoding
from deglare.media.picture import Pixels, Planes


def apply(
    level: Level,
    findings: Iterable[Finding],
    shape: tuple[int, ...],
    *,
    strength: float,
    threshold: float,
    allowed: Pixels | None,
) -> Result:
    pixels, encoding = level.pixels, level.encoding
    diffuse, specular = pixels.copy(), np.zeros(pixels.shape, pixels.dtype)
    soft_mask, clipped = np.zeros(level.size, np.uint8), np.empty(level.size, bool)
    for number, band in enumerate(level.by_bands(encoding.clipped)):
        clipped[number * BAND :][: len(band)] = band
    for window, glare, probability in findings:
        visible = encoding.visible(pixels[window])
        soft_mask[window] = np.rint(probability[0] * (visible * np.float32(255)))
        share = visible * (strength if allowed is None else allowed[window] * np.float32(strength / 255))
        if strength:
            _take_out(glare, np.float32(share), encoding, diffuse[window], specular[window])
    return Result(diffuse.reshape(shape), specular.reshape(shape), clipped, soft_mask, threshold)


def _take_out(glare: Planes, share: Any, encoding: Encoding, diffuse: Pixels, specular: Pixels) -> None:
    """Move `glare` from `diffuse` to `specular`, in bands that stay in the cache and are mostly skipped."""
    for top in range(0, len(diffuse), 32):
        rows = slice(top, top + 32)
        if len(used := np.flatnonzero(glare[:, rows].max((0, 1)))):
            band = rows, slice(used[0], used[-1] + 1)
            taken = glare[:, *band] * (share[band] if share.ndim else share)
            for colour, after in enumerate(encoding.without(taken, diffuse[band])):
                before = np.ascontiguousarray(diffuse[*band, colour])
                specular[*band, colour] = np.maximum(before, after) - np.minimum(before, after)
                diffuse[*band, colour] = after
