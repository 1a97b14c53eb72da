"""Correcting an HDR gain map, which would otherwise boost the place where a highlight was."""

import cv2
import numpy as np

from deglare.media.picture import Pixels

FULL_CHANGE = 16
"""Where the picture lost this many levels, the old gain counts for nothing."""
NEIGHBOURHOOD = 0.03
"""The side of the window that local gain is taken from, as a share of the map's longer side."""


def corrected(gains: Pixels, before: Pixels, after: Pixels) -> Pixels:
    """Give changed pixels the gain that untouched pixels of their new brightness have nearby.

    All three are uint8. It works on the stored values, so it suits Ultra HDR, ISO 21496-1 and Apple alike.
    """
    height, width = gains.shape[:2]
    old, new = (_shrunk(pixels, gains) for pixels in (before, after))
    # One more cell all round, because a map is blurred and JPEG rings.
    lost = cv2.dilate(np.atleast_3d(cv2.absdiff(old, new)).max(2), np.ones((3, 3), np.uint8))
    if not lost.any():
        return gains
    window = (2 * int(NEIGHBOURHOOD * max(height, width) / 2) + 9,) * 2

    def smooth(plane: Pixels) -> Pixels:
        return cv2.blur(cv2.blur(plane, window), window)  # Twice, or the box's edges would show.

    weight = np.minimum(lost / np.float32(FULL_CHANGE), 1)
    # An untouched island must not keep the gain of the glare around it.
    weight = np.maximum(weight, np.minimum(3 * smooth(weight) - 1.5, 1))
    clean = weight == 0
    known = clean if clean.any() else ~clean
    # Far from untouched pixels, only the tone curve is left.
    support = smooth(clean.astype(np.float32)) + np.float32(0.05)
    result = np.atleast_3d(gains).copy()
    for channel in range(result.shape[2]):
        gain = result[..., channel].astype(np.float32)
        was, now = (np.atleast_3d(levels)[..., channel] for levels in (old, new))
        curve = _tone_curve(was[known], gain[known])
        local = smooth((gain - curve[was]) * clean) / support
        result[..., channel] = np.rint(gain + weight * (curve[now] + local - gain)).clip(0, 255)
    return result.reshape(gains.shape)


def _shrunk(pixels: Pixels, like: Pixels) -> Pixels:
    """With the size and channels of the map."""
    small = cv2.resize(np.ascontiguousarray(pixels), like.shape[1::-1], interpolation=cv2.INTER_AREA)
    if small.ndim == like.ndim:
        return small
    return cv2.cvtColor(small, cv2.COLOR_RGB2GRAY if like.ndim == 2 else cv2.COLOR_GRAY2RGB)


def _tone_curve(levels: Pixels, gains: Pixels) -> Pixels:
    """The mean gain at each of the 256 levels."""
    counts, sums = np.bincount(levels), np.bincount(levels, gains)
    seen = np.flatnonzero(counts)
    return np.interp(np.arange(256), seen, sums[seen] / counts[seen]).astype(np.float32)
