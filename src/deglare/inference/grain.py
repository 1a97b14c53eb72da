"""Texture for clipped cores, which a network fills smoothly. It is borrowed from the surroundings."""

import numpy as np

from deglare.inference.grids import cells
from deglare.inference.levels import Level
from deglare.inference.tiling import Window
from deglare.media.picture import Planes

BLOCK = 8
BURNT = (0.85, 0.98)
"""As a pixel's weakest colour rises through this range, the sensor loses its texture."""
DISTANCES = np.geomspace(12, 400, 20)
DONORS = 5
LIKE_COLOUR = 0.1


def _detail_filter() -> Planes:
    """Takes a flattened block's shading out: its best quadratic."""
    y, x = np.mgrid[:BLOCK, :BLOCK].reshape(2, -1)
    shading, _ = np.linalg.qr(np.column_stack([x**0, x, y, x * x, x * y, y * y]))
    return np.asarray(np.eye(BLOCK**2) - shading @ shading.T, np.float32)


DETAIL = _detail_filter()


def add_grain(glare: Planes, image: Planes, level: Level, window: Window) -> None:
    """Change `glare` in place. It and `image` cover `window`, whose corner is on the grid of blocks."""
    height, width = (side // BLOCK * BLOCK for side in image.shape[1:])
    middle = len(image) // 2
    sparse = np.s_[:, 2:height:4, 2:width:4]
    # A glint of a few pixels has no room for texture.
    cores = (image[sparse].min(0) > BURNT[1]) & (glare[sparse][middle] > 0.05)
    if not (height and width and cells(np.minimum, cores, 2).any()):
        return
    rows, columns = np.nonzero(
        cells(np.maximum, (image[sparse].min(0) > BURNT[0]) & (glare[sparse][middle] > 0.05), 2)
    )
    y, x = (offset.ravel() for offset in np.mgrid[:BLOCK, :BLOCK])
    inside = np.s_[:, rows[:, None] * BLOCK + y, columns[:, None] * BLOCK + x]
    seen, taken = image[inside], glare[inside]
    lost = ((seen.min(0) - BURNT[0]) / (BURNT[1] - BURNT[0])).clip(0, 1) * (taken[middle] / 0.1).clip(0, 1)
    colour = (seen - taken).mean(2)

    top, left = window[0].start + rows * BLOCK, window[1].start + columns * BLOCK
    # Turns that follow from a block's place scramble the donors, so no scratch is copied whole.
    turn = (top * 12.9898 + left * 78.233)[:, None] + np.arange(len(DISTANCES)) * 2.4
    tops, lefts = (
        (start[:, None] + DISTANCES * way).astype(int).clip(0, side - BLOCK)
        for start, way, side in zip((top, left), (np.sin(turn), np.cos(turn)), level.size, strict=True)
    )
    centres = level.encoding.display(level.pixels[tops + BLOCK // 2, lefts + BLOCK // 2])
    fits = np.abs(centres - colour[..., None]).max(0) < LIKE_COLOUR
    nearest = np.argsort(~fits, axis=1, kind="stable")[:, :DONORS]
    tops, lefts, fits = (np.take_along_axis(each, nearest, 1) for each in (tops, lefts, fits))
    donors = level.encoding.display(level.pixels[tops.reshape(-1, 1) + y, lefts.reshape(-1, 1) + x])
    detail = (donors[middle] @ DETAIL).reshape(len(rows), DONORS, -1)
    # The second calmest shows the surface's own grain. The busiest show edges, marks and other glints.
    calm = np.argsort(np.where(fits, np.square(detail).sum(2), np.inf), axis=1)[:, 1]
    grain = detail[np.arange(len(rows)), calm] * (fits.sum(1, keepdims=True) >= 3)
    glare[inside] = (taken - lost * grain).clip(0, seen)
