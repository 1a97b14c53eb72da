"""Image filters for batches of square pictures, count x C x size x size."""

import torch
from torch import Tensor
from torch.nn import functional


def blur(pictures: Tensor, sigma: Tensor | float, shift: Tensor | float = 0) -> Tensor:
    """A Gaussian blur, moved diagonally by `shift` pixels.

    Two matrix products give each picture its own width, and beat a grouped convolution on a CPU.
    """
    position = torch.arange(pictures.shape[-1], device=pictures.device, dtype=pictures.dtype)
    distance = ((position[:, None] - position - shift) / sigma).square()
    # The floor keeps the weights out of the denormal range, where a CPU is very slow.
    kernel = (-0.5 * distance).clamp_min(-25).exp()
    kernel = kernel / kernel.sum(-1, keepdim=True)
    return kernel @ pictures @ kernel.mT


def slope(height: Tensor) -> Tensor:
    """The x and y tilt of a height field's normals, as two channels."""
    down, right = torch.gradient(height, dim=(2, 3))
    return -torch.cat([right, down], 1)


def unit_slope(height: Tensor) -> Tensor:
    """`slope`, scaled to a root mean square of 1 in each picture."""
    tilt = slope(height)
    return tilt * (tilt.square().mean((1, 2, 3), keepdim=True) + 1e-12).rsqrt()


def grow(pictures: Tensor, width: int) -> Tensor:
    """The maximum over a square of odd `width`."""
    return functional.max_pool2d(pictures, width, 1, width // 2)
