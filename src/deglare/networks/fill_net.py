"""A small U-Net that finds glare and blends in nearby colour, unguided. Weights of format 1 use it."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.base import Network, Prediction
from deglare.weights.header import InputSpec


def _convolution(inputs: int, outputs: int, *, halve: bool = False) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, 2 if halve else 1, 1, bias=False), nn.BatchNorm2d(outputs)
    )


def _double(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2.0, mode="bilinear")
    return doubled


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(width, width), _convolution(width, width)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.second(self.first(features).relu()))


def _stage(inputs: int, outputs: int, blocks: int, *, halve: bool = False) -> nn.Sequential:
    return nn.Sequential(
        _convolution(inputs, outputs, halve=halve),
        nn.ReLU(inplace=True),
        *(Residual(outputs) for _ in range(blocks)),
    )


class FillNet(Network):
    """Purely convolutional, so that a tile with enough context gives what the whole picture gives.

    It never paints freely. Each pixel moves towards the colour of its glare-free neighbours, or loses a
    white veil, which leaves little room for dark holes and coloured specks.
    """

    architecture = "fill-net"

    def __init__(
        self, widths: Sequence[int] = (16, 32, 64, 96), blocks: Sequence[int] = (0, 1, 1, 2)
    ) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "blocks": list(blocks)}
        self.input_spec = InputSpec(channels=3, size_multiple=2 ** len(widths), tile=1280, context=112)
        stem = nn.Sequential(
            nn.Conv2d(6, widths[0], 4, 2, 1, bias=False),
            nn.BatchNorm2d(widths[0]),
            nn.ReLU(inplace=True),
            _stage(widths[0], widths[0], blocks[0]),
        )
        steps = list(pairwise(widths))
        deeper = (
            _stage(fine, coarse, n, halve=True) for (fine, coarse), n in zip(steps, blocks[1:], strict=True)
        )
        self.encoder = nn.ModuleList([stem, *deeper])
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.decoder = nn.ModuleList(_stage(width, width, 0) for width in widths[:-1])
        # Four maps for each of 2 x 2 pixels. The four share a colour correction and a vote in the fill.
        self.head = nn.Conv2d(widths[0], 16, 3, padding=1)
        self.colour_head = nn.Conv2d(widths[0], 4, 1)
        for layer in (self.head, self.colour_head):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, image: Tensor, tokens: Tensor | None = None) -> Prediction:
        # The logarithm makes a highlight look the same at any exposure.
        features = torch.cat([image * 2 - 1, (image + 0.03).log() * 0.6 + 0.7], 1)
        skips = []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        features = self._inform(features, tokens)
        for level in reversed(range(len(self.decoder))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.decoder[level](skips[level] + coarse)

        maps = functional.pixel_shuffle(self.head(features).float().contiguous(), 2)
        mask, extent, blend, veil = maps.split(1, dim=1)
        # The offsets start training from "glare is rare".
        mask_logit, extent_logit = 2 * mask - 3, 2 * extent - 2
        image = image.contiguous()
        tint, vote = self.colour_head(features).float().contiguous().split(3, dim=1)
        surroundings = self._surroundings(image, torch.sigmoid(-extent_logit), torch.sigmoid(2 * vote))
        fill = _double(surroundings + (surroundings + 0.1) * 0.3 * tint)
        glare = extent_logit.sigmoid() * (
            torch.sigmoid(blend - 1) * (image - fill) + 0.2 * veil * (1.1 - image)
        )
        # Glare is whitish, so it cannot be much stronger than a pixel's weakest colour.
        glare = torch.minimum(glare, 1.5 * image.amin(1, keepdim=True))
        return Prediction(image - glare, glare, mask_logit, extent_logit, mask_logit.sigmoid())

    def _inform(self, features: Tensor, tokens: Tensor | None) -> Tensor:
        """Where a subclass adds what it knows to the coarsest features."""
        return features

    def _surroundings(self, image: Tensor, clean: Tensor, vote: Tensor) -> Tensor:
        """The nearest glare-free colour, at half size: a pull-push pyramid weighted by `clean` and `vote`."""
        weight = clean.square() + 1e-4
        pyramid = [functional.avg_pool2d(torch.cat([image * weight, weight], 1), 2) * (vote + 0.01)]
        for _ in self.decoder:
            pyramid.append(functional.avg_pool2d(pyramid[-1], 2))
        total = pyramid.pop()
        total = total + functional.avg_pool2d(total, 5, 1, 2) * 0.3
        for level in reversed(pyramid):
            total = level + _double(total) * 0.3
        return total[:, :3] / total[:, 3:]
