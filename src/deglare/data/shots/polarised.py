"""The diffuse light of a parallel-polarised shot, from its cross-polarised twin."""

import numpy as np
from scipy import fft, ndimage

from deglare.data.shots.truth import TO_LIGHT, Light, Shot

ALIGNMENT_WINDOW = 1024


def match_exposure(cross: Shot, parallel: Shot) -> Light | None:
    """`cross` at the exposure and white balance of `parallel`, or None if no pixel is well lit in both."""
    sparse = np.s_[:: 1 + len(cross) // 512, :: 1 + cross.shape[1] // 512]
    dull, shiny = (shot[sparse].reshape(-1, shot.shape[2]) for shot in (cross, parallel))
    lit = (np.minimum(dull, shiny).max(1) > 20) & (np.maximum(dull, shiny).max(1) < 250)
    if lit.sum() < 16:
        return None
    dull, shiny = TO_LIGHT[dull[lit]], TO_LIGHT[shiny[lit]]
    # Glare only raises the ratio, and may cover half the view. The lowest ratios are noise.
    ratio = shiny.sum(1) / dull.sum(1)
    low, high = np.quantile(ratio, [0.1, 0.5])
    clean = (ratio >= low) & (ratio <= high)
    return np.asarray(TO_LIGHT[cross] * (shiny[clean].sum(0) / (dull[clean].sum(0) + 1e-9)), np.float32)


def misalignment(first: Shot, second: Shot) -> float:
    """How many pixels apart two views are, at worst over their four quarters, which also shows a turn."""
    height, width = first.shape[:2]
    tall, wide = min(height // 2, ALIGNMENT_WINDOW), min(width // 2, ALIGNMENT_WINDOW)
    if min(tall, wide) < 16:
        return 0
    corners = [
        (y - tall // 2, x - wide // 2)
        for y in (height // 4, height * 3 // 4)
        for x in (width // 4, width * 3 // 4)
    ]
    windows = [(slice(top, top + tall), slice(left, left + wide)) for top, left in corners]
    return max(_shift(first[window], second[window]) for window in windows)


def _shift(first: Shot, second: Shot) -> float:
    """By correlating the signs of fine detail, which neither glare nor exposure can outweigh."""
    taper = np.outer(*(np.hanning(side) for side in first.shape[:2]))
    details = (ndimage.gaussian_laplace(view.mean(2, dtype=np.float32), 1) for view in (first, second))
    one, other = (fft.rfft2(np.tanh(detail / (np.abs(detail).mean() + 1e-9)) * taper) for detail in details)
    match = fft.irfft2(one * other.conj(), taper.shape)
    # A blank or striped quarter has no clear best place.
    if match.max() <= max(7 * match.std(), 1.25 * match[0, 0]):
        return 0
    peak = np.array(np.unravel_index(match.argmax(), match.shape))
    return float(np.hypot(*np.minimum(peak, match.shape - peak)))
