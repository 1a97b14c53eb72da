"""A video's memory, so that the result neither flickers nor trails.

The guide follows the scene by optical flow, and fades slowly. The correction is exact to the pixel, so it is
averaged only where the scene holds still.
"""

import cv2
import numpy as np

from deglare.inference.model import EFFECT, OFFSET, SLOPE, VIEW
from deglare.media.picture import Planes

GUIDE_MEMORY = 0.93
"""What is left of the guide after a frame in which the detector misses."""
CORRECTION_MEMORY = 0.75
"""The past's share in a still part of the picture."""
CELL = 4
"""Pixels of the view. Change and movement are measured on cells of this side."""
MOST_NOISE = 0.012
"""In a cell, as a share of white. A larger typical change is movement."""
CUT_CHANGE = 0.08
"""A mean change that movement does not explain, as a share of white."""


class Steadier:
    """For one sequence of views of one shape. Call `expected_guide` and then `steadied` for each."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._past: tuple[Planes, Planes, Planes] | None = None
        """The last correction and guide, and the average of the cells where they held still."""

    def expected_guide(self, view: Planes) -> Planes | float:
        """The last guide, moved to where the scene is now."""
        if self._past is None or not self._past[1].max() > 0.1:
            return 0
        correction, guide, _ = self._past
        height, width = view.shape[1:]
        size = (max(width // 2, 48), max(height // 2, 48))
        now, before = (
            cv2.resize((each[1] * 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
            for each in (view, correction[VIEW])
        )
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        places = flow + np.dstack(np.meshgrid(*map(np.arange, size))).astype(np.float32)
        moved, moved_guide = (
            cv2.remap(layer, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for layer in (before, cv2.resize(guide[0], size))
        )
        if cv2.absdiff(moved, now).mean() > CUT_CHANGE * 255:
            return 0
        return np.asarray(GUIDE_MEMORY * cv2.resize(moved_guide, (width, height)), np.float32)

    def steadied(self, correction: Planes, guide: Planes) -> Planes:
        height, width = correction.shape[1:]
        size = (-(-width // CELL), -(-height // CELL))
        cells = np.array(
            [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in correction[VIEW]]
        )
        if self._past is not None:
            last, _, scene = self._past
            # Against an average of the past and not the last frame, so that a slow drift adds up to movement.
            change = np.abs(cells - scene).mean(0)
            noise = min(float(np.quantile(change, 0.7)), MOST_NOISE)
            movement = (change / np.float32(3.5 * noise + 0.002) - 1).clip(0, 1)
            memory = CORRECTION_MEMORY * (1 - cv2.dilate(movement, np.ones((5, 5)))) * (movement.mean() < 0.5)
            # The glare is what is averaged, so that a fill keeps the frame's own noise.
            last[OFFSET] += last[SLOPE] * (last[VIEW] - correction[VIEW])
            # Otherwise a highlight that has gone would be worked on for ever.
            last[EFFECT] *= np.abs(last[EFFECT]) > 1e-4
            correction[EFFECT] += cv2.resize(memory, (width, height)) * (last[EFFECT] - correction[EFFECT])
            cells += memory * (scene - cells)
        self._past = correction.copy(), guide, cells
        return correction
