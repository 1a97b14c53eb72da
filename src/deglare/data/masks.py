"""The highlight mask that follows from a picture and its truth. It works on arrays and tensors alike."""

from typing import Any


def derive_mask(glare: Any, surface: Any) -> Any:
    """Highlights as a person would outline them: where glare covers 45% of the way from the surface to white.

    Both arguments are means over the colours, in 0..1. On a dark surface, a dim value already looks white.
    """
    white = (0.13 + 2.4 * surface).clip(max=1)
    return glare > (0.45 * (white - surface)).clip(min=0.06)
