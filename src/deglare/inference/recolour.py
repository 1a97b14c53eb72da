"""Colour results from a network that sees only gray."""

import numpy as np
from PIL import Image

from deglare.media.picture import Planes

WASHED_OUT = (0.1, 0.4)
"""As glare rises through this range, a pixel's own colour gives way to its neighbours'."""


def whiteness(image: Planes) -> Planes:
    """What a gray network is shown: the weakest colour, which glare raises and vivid paint does not."""
    return np.asarray(image.min(0, keepdims=True))


def colour_glare(image: Planes, gray_glare: Planes) -> Planes:
    """RGB glare, from the glare in `whiteness(image)`.

    Weak glare is white, so it comes off each colour alike. That would turn a clipped core gray, so strong
    glare takes the hue of the clean pixels around it.
    """
    weight = np.exp(-15 * gray_glare.clip(0))
    around = np.array([_spread(plane) for plane in image * weight]) / _spread(weight[0])
    filled = whiteness(image) - gray_glare + around - whiteness(around)
    share = ((gray_glare - WASHED_OUT[0]) / (WASHED_OUT[1] - WASHED_OUT[0])).clip(0, 1)
    return np.asarray(gray_glare + share * ((image - filled).clip(0, image) - gray_glare))


def _spread(plane: Planes) -> Planes:
    """A blur with a long tail, so that the nearest pixels with any weight prevail."""
    whole = Image.fromarray(plane)
    blurs = {step: whole.reduce(step).resize(whole.size, Image.Resampling.BILINEAR) for step in (4, 16, 64)}
    return np.asarray(sum(np.asarray(blurred) / step**2 for step, blurred in blurs.items()))
