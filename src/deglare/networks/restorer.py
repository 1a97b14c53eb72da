"""The guided restorer: told roughly where glare is, it finds the exact mask and what lies under it."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.base import Network, Prediction
from deglare.networks.upsampler import Correction, Upsampler
from deglare.weights.header import InputSpec

COARSE = 4
"""The ratio in size between the two scales."""
SURFACES = 2
"""How many surfaces a fill can keep apart at one place."""


def _double(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
    return doubled


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gain: float = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)
    nn.init.normal_(layer.weight, std=gain * (2 / (inputs * kernel**2)) ** 0.5)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(width, width), _convolution(width, width, gain=0.2)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(maps + self.second(self.first(maps).relu_()))


class UNet(nn.Module):
    """From a picture's planes to maps at half its size."""

    def __init__(self, inputs: int, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _convolution(fine, coarse, 3 if level else 4, 2),
                nn.ReLU(inplace=True),
                *(Residual(coarse) for _ in range(blocks[level])),
            )
            for level, (fine, coarse) in enumerate(pairwise([inputs, *widths]))
        )
        self.narrow = nn.ModuleList(
            _convolution(coarse, fine, 1, gain=0.5) for fine, coarse in pairwise(widths)
        )
        self.decoder = nn.ModuleList(_convolution(width, width) for width in widths[:-1])

    def forward(self, maps: Tensor) -> Tensor:
        skips = []
        for stage in self.encoder:
            skips.append(maps := stage(maps))
        for level in reversed(range(len(self.decoder))):
            maps = self.decoder[level](skips[level] + _double(self.narrow[level](maps))).relu_()
        return maps


class Restorer(Network):
    """One U-Net, run on the picture at a quarter of its size and then on the picture with that result.

    It never paints freely. Each pixel loses a white veil, which keeps its detail, or moves towards the colour
    of its glare-free neighbours, which is smooth.
    """

    architecture = "restorer"

    def __init__(
        self, widths: Sequence[int] = (16, 48, 80, 128), blocks: Sequence[int] = (0, 1, 1, 2)
    ) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "blocks": list(blocks)}
        self.input_spec = InputSpec(channels=3, size_multiple=2 ** len(widths), tile=1024, context=128)
        self.unet = UNet(8, widths, blocks)
        # Three maps for each of 2 x 2 pixels, and smooth ones that the four share.
        self.head = _convolution(widths[0], 12, gain=0.05)
        self.smooth_head = _convolution(widths[0], 9 + SURFACES, 1, gain=0.05)
        self.upsampler = Upsampler()

    def forward(self, image: Tensor, guide: Tensor | None = None) -> Prediction:
        """`guide` is N x 2 x H x W in 0..1: a detector's probability, and the mask that a user forces."""
        image = image.contiguous()
        guide = torch.full_like(image[:, :2], 0.5) if guide is None else guide.contiguous()
        height, width = image.shape[2:]
        multiple = self.input_spec.size_multiple
        rows, columns = height // COARSE, width // COARSE
        padding = [0, -columns % multiple, 0, -rows % multiple]
        shrunk = (functional.avg_pool2d(image, COARSE), functional.max_pool2d(guide, COARSE))
        small, small_guide = (functional.pad(maps, padding, mode="replicate") for maps in shrunk)
        coarse = self._restore(small, small_guide, None)[0].pack().narrow(2, 0, rows).narrow(3, 0, columns)
        # ONNX Runtime enlarges by a factor faster than to a size.
        enlarged = functional.interpolate(coarse, scale_factor=float(COARSE), mode="bilinear")
        prior = alone = self.upsampler(image, Correction.unpack(enlarged))
        if self.training:
            # Only at the fine scale do crops hold glare as wide as the coarse scale meets in use.
            prior = prior.gated((torch.arange(len(image), device=image.device) % 3 > 0).view(-1, 1, 1, 1))
        correction, mask_logit, extent_logit = self._restore(image, guide, prior)
        glare = correction.glare()
        return Prediction(
            image - glare,
            glare,
            mask_logit,
            extent_logit,
            correction.probability,
            correction=correction,
            coarse=alone,
        )

    def _restore(
        self, image: Tensor, guide: Tensor, prior: Correction | None
    ) -> tuple[Correction, Tensor, Tensor]:
        """One scale's correction, `mask_logit` and `extent_logit`."""
        whiteness = image.amin(1, keepdim=True)
        earlier = image * 0 if prior is None else prior.slope * image + prior.offset
        # The logarithms make a highlight look the same at any exposure.
        logs = [(maps + 0.03).log() * 0.6 + 0.7 for maps in (whiteness, image.mean(1, keepdim=True))]
        planes = torch.cat([image * 3 - 1.5, *logs, guide, earlier.mean(1, keepdim=True) * 4], 1)
        maps = self.unet(planes.contiguous(memory_format=torch.channels_last) if self.training else planes)

        mask, extent, blend = functional.pixel_shuffle(self.head(maps).float().contiguous(), 2).split(1, 1)
        smooth = self.smooth_head(maps).float().contiguous()
        fusion, veil, tint, vote, surface = smooth.split([1, 4, 3, 1, SURFACES], 1)
        # The offsets start training from "glare is rare".
        mask_logit, extent_logit = 2 * mask - 3, 2 * extent - 1
        support, share, fusion = (
            extent_logit.sigmoid(),
            torch.sigmoid(2 * blend - 1),
            _double(fusion.sigmoid()),
        )

        rest, clean = image - fusion * earlier, (1 - support * (0.5 + 0.5 * share)).square().square().square()
        around = _surroundings(rest, clean + 1e-5, (2 * vote).sigmoid(), (2 * surface).softmax(1))
        smooth = torch.cat([around + (around + 0.1) * 0.3 * tint, *_veil(rest, around, veil)], 1)
        fill, gain, lifted = _double(smooth).split([3, 1, 3], 1)
        slope, offset = share - (1 - share) * gain, (1 - share) * lifted - share * fill
        if prior is not None:
            # This scale works on what is left after the accepted part of the coarser one's glare.
            left = fusion * (1 - slope)
            slope, offset = slope + left * prior.slope, offset + left * prior.offset
            share = share + fusion * (1 - share) * prior.fill
        correction = Correction(image, slope, offset, share, mask_logit.sigmoid(), torch.ones_like(support))
        return correction.gated(support), mask_logit, extent_logit


def _blurred(maps: Tensor) -> Tensor:
    return functional.avg_pool2d(maps, 3, 1, 1, count_include_pad=False)


def _veil(image: Tensor, around: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
    """A `gain` and an `offset` at half size. Without its veil, the picture is `(1 + gain) * image - offset`.

    The veil's depth starts from how much brighter the place is than `around`, which is hard to learn.
    """
    depth, excess, gain, warmth = maps.split(1, 1)
    level = _double(_double(_blurred(functional.avg_pool2d(image.mean(1, keepdim=True), 8))))
    above = (level - around.mean(1, keepdim=True)).relu()
    depth = 0.1 * functional.softplus(2 * depth - 1) + 1.5 * (2 * excess).sigmoid() * above
    # Under a tone curve, a deeper veil flattens the detail more.
    gain = depth * functional.softplus(2 * gain + 1)
    colour = torch.cat([1 + 0.2 * warmth, torch.ones_like(warmth), 1 - 0.2 * warmth], 1)
    return gain, gain * level + depth * colour


def _surroundings(image: Tensor, clean: Tensor, vote: Tensor, surfaces: Tensor) -> Tensor:
    """The nearest clean colour of the same surface, at half size, by a weighted pull-push pyramid.

    `clean` has the image's size. `vote` and `surfaces`, each pixel's share in each surface, have half of it.
    """
    weighted = functional.avg_pool2d(torch.cat([image * clean, clean], 1), 2) * (vote + 0.01)
    pyramid = [torch.cat([weighted * (share + 1e-3) for share in surfaces.split(1, 1)], 1)]
    for _ in range(3):
        pyramid.append(functional.avg_pool2d(pyramid[-1], 2))
    total = farther = pyramid.pop()
    for _ in range(6):
        farther = _blurred(farther) * 0.5
        total = total + farther
    for level in reversed(pyramid):
        total = level + _double(total) * 0.3
    parts = zip(total.split(4, 1), surfaces.split(1, 1), strict=True)
    return torch.stack([sums[:, :3] * (share / sums[:, 3:]) for sums, share in parts]).sum(0)
