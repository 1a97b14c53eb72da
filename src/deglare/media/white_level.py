"""Which sample value is white, for a picture that does not say."""

from collections.abc import Callable
from math import inf

import numpy as np

from deglare.errors import OptionError
from deglare.media.picture import Pixels

CAMERA_WHITES = (255, 1023, 4095, 16383, 65535)
OVERSHOOT = 1.1
"""Resampling pushes display-encoded floats a little above white."""
BRIGHT_FOR_LINEAR = 16
"""Linear light has the scene's white near 1, so a scene above this is on the scale of 0..255."""
BAND = 64
SAMPLED = 384

Measured = Callable[[Pixels], Pixels]
"""From H x W x C pixels to their colours, with 0 where those mean nothing."""


def check_white_level(level: float | None) -> None:
    if level is not None and not 0 < level < inf:
        raise OptionError(f"the white level must be a number above 0, not {level:g}")


def guess_white(pixels: Pixels, measured: Measured, black: float = 0) -> tuple[float, bool]:
    """The white of 16-bit or float pixels, and whether they are linear light."""
    sparse = measured(pixels[np.ix_(*map(_spread, pixels.shape[:2]))]).astype(np.float64)
    scene, common = map(float, np.percentile(sparse, [98, 99.9], method="higher"))
    peak = _peak(pixels, measured, max(common, black))
    # Cameras put 10, 12 or 14 bits into 16, and programs put those numbers into floats.
    whites = [white for white in CAMERA_WHITES if white > black]
    holding = next((white for white in whites if peak <= white), None)
    if pixels.dtype.kind != "f":
        return holding or CAMERA_WHITES[-1], False
    if peak <= OVERSHOOT:
        return 1, False
    if holding and (peak >= 0.99 * holding or not (sparse % 1).any()):
        return holding, False
    if scene > BRIGHT_FOR_LINEAR and peak <= 255 * OVERSHOOT:
        return 255, False
    # Glare is far above the scene's white, so the peak says little.
    return max(black + 1, scene), True


def _spread(side: int) -> Pixels:
    """Places along a side. Golden-ratio steps, since even ones can miss a regular pattern altogether."""
    return (
        np.arange(side) if side <= SAMPLED else np.sort(np.arange(SAMPLED) * 0.618034 % 1 * side).astype(int)
    )


def _peak(pixels: Pixels, measured: Measured, peak: float) -> float:
    """The highest level that fills 3 x 3 pixels, if above `peak`. Erosion removes hot pixels and lines."""
    for top in range(0, len(pixels) - 2, BAND):
        band = measured(pixels[top : top + BAND + 2])
        if float(band.max()) > peak:
            rows = np.minimum(np.minimum(band[:-2], band[1:-1]), band[2:])
            eroded = np.minimum(np.minimum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
            peak = max(peak, float(eroded.max(initial=0)))
    return peak
