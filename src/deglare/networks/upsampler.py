"""Carrying a correction from a shrunk picture up to the picture itself, with the picture's own edges."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn


class Correction(NamedTuple):
    """Maps of N x C x H x W. The glare in a picture is `slope * picture + offset`, at any size.

    So the slope is the share of the fine detail that is glare: 1 in a fill, and below 0 under a veil, which
    had flattened the detail.
    """

    view: Tensor
    """Three channels: the shrunk picture."""
    slope: Tensor
    offset: Tensor
    """Three channels."""
    fill: Tensor
    """The share of the result that comes from around a pixel, in 0..1."""
    probability: Tensor
    """Of a highlight."""
    support: Tensor
    """In 0..1. Where it is 0, nothing changes."""

    @classmethod
    def unpack(cls, packed: Tensor) -> Self:
        return cls(*packed.split([3, 1, 3, 1, 1, 1], 1))

    def pack(self) -> Tensor:
        return torch.cat(self, 1)

    def gated(self, gate: Tensor) -> Self:
        return type(self)(
            self.view,
            self.slope * gate,
            self.offset * gate,
            self.fill * gate,
            self.probability,
            self.support * gate,
        )

    def glare(self) -> Tensor:
        glare = self.slope * self.view + self.offset
        # Glare is whitish, so it cannot be much stronger than a pixel's weakest colour.
        return torch.minimum(glare, 1.5 * self.view.amin(1, keepdim=True))


class Upsampler(nn.Module):
    """Decides at each pixel how much of the detail that shrinking lost is glare.

    It sees no neighbours, so it works at any ratio, needs no overlap between tiles and cannot draw anything.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(8, width, 1), nn.ReLU(inplace=True), nn.Conv2d(width, width, 1), nn.ReLU(inplace=True)
        )
        self.head = nn.Conv2d(width, 2, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.get_parameter("bias"))

    def forward(self, image: Tensor, enlarged: Correction) -> Correction:
        """The correction for `image`, from one that was enlarged bilinearly to its size."""
        view, slope, offset, fill, probability, support = enlarged
        detail = image - view
        contrast, brightness = detail.mean(1, keepdim=True), image.mean(1, keepdim=True)
        glare = slope * brightness + offset.mean(1, keepdim=True)
        tinge = (detail - contrast).abs().mean(1, keepdim=True)
        cues = [contrast * 8, tinge * 16, brightness * 2 - 1, image.amin(1, keepdim=True) * 2 - 1]
        maps = self.head(self.body(torch.cat([*cues, glare * 4, slope, probability, support], 1)))
        response, sharpness = maps.float().contiguous().split(1, 1)
        response = 1.5 * response.tanh() * support
        # Scaling the odds keeps a probability of 0 at 0.
        odds = probability * (16 * sharpness * contrast).clamp(-8, 8).exp()
        return Correction(
            image, slope + response, offset - response * view, fill, odds / (odds + 1 - probability), support
        )
