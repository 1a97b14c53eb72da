"""Finding colours in a palette."""

import numpy as np
from numpy.typing import NDArray

from deglare.media.picture import Pixels


def nearest(colours: Pixels, palette: Pixels) -> NDArray[np.intp]:
    """For each of N x C colours, the index of the nearest. Pillow's quantiser moves even exact matches."""
    # Transparency must never be traded for a closer colour.
    weights = np.array([1, 1, 1, 1000][: palette.shape[1]])
    known = palette * weights
    parts = np.array_split(colours, 1 + len(colours) * len(palette) // 2**20)
    return np.concatenate(
        [((known**2).sum(1) - (2.0 * part * weights) @ known.T).argmin(1) for part in parts]
    )
