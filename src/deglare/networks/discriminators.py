"""Discriminators. Each maps N x C x H x W pictures to the log odds that they are real.

They normalise each picture by itself, which is what batch normalisation does at the papers' batch size of 1.
"""

from itertools import pairwise

from torch import nn


def pixel_discriminator(channels: int, width: int) -> nn.Module:
    """Xu et al.'s Figure 7: only 1 x 1 convolutions, and one verdict for each pixel."""
    return nn.Sequential(
        *(nn.Conv2d(channels, width, 1), nn.LeakyReLU(0.2)),
        *(nn.Conv2d(width, 2 * width, 1, bias=False), nn.GroupNorm(2 * width, 2 * width), nn.LeakyReLU(0.2)),
        nn.Conv2d(2 * width, 1, 1),
    )


def patch_discriminator(channels: int, width: int) -> nn.Module:
    """Pix2Pix's: one verdict for each 70 x 70 patch."""
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for (inputs, outputs), stride in zip(pairwise(width * 2**n for n in range(4)), (2, 2, 1), strict=True):
        layers += [
            nn.Conv2d(inputs, outputs, 4, stride, 1, bias=False),
            nn.GroupNorm(outputs, outputs),
            nn.LeakyReLU(0.2),
        ]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


def picture_discriminator(channels: int, width: int) -> nn.Module:
    """A plain GAN's: one verdict for the whole picture."""
    return nn.Sequential(patch_discriminator(channels, width), nn.AdaptiveAvgPool2d(1))


DISCRIMINATORS = {
    "pixel": pixel_discriminator,
    "patch": patch_discriminator,
    "picture": picture_discriminator,
}
