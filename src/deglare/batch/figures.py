"""How much glare a picture has, and where."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def measure(mask: NDArray[np.bool_], clipped: NDArray[np.bool_]) -> dict[str, Any]:
    """Shares of the picture, and each 8-connected region of `mask` with its box, the largest first."""
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    areas = np.bincount(labels[mask], minlength=count + 1)[1:]
    clipped_areas = np.bincount(labels[mask & clipped], minlength=count + 1)[1:]
    regions = [
        {
            "x": columns.start,
            "y": rows.start,
            "width": columns.stop - columns.start,
            "height": rows.stop - rows.start,
            "pixels": int(area),
            "clipped_pixels": int(clipped_area),
        }
        for (rows, columns), area, clipped_area in zip(
            ndimage.find_objects(labels), areas, clipped_areas, strict=True
        )
    ]
    return {
        "width": mask.shape[1],
        "height": mask.shape[0],
        "glare_share": np.count_nonzero(mask) / mask.size,
        "clipped_share": np.count_nonzero(clipped) / mask.size,
        "regions": sorted(regions, key=lambda region: -region["pixels"]),
    }
