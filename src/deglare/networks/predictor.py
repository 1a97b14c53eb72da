"""A network as users run it: any size in, and no change away from the highlights that it finds.

`export` writes these modules, so both back ends and an exported graph share them.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn, sym_max
from torch.nn import functional

from deglare.media.encoding import LUMA
from deglare.networks.base import Network, named, resized
from deglare.networks.gates import CELL, near_guide, near_highlights, ramp
from deglare.networks.guided_net import GuidedNet
from deglare.networks.restorer import COARSE
from deglare.networks.upsampler import Correction, Upsampler
from deglare.weights.header import VIEW_SIDE, InputSpec


class Outputs(NamedTuple):
    """Each is N x C x H x W at the input's size, in 0..1."""

    diffuse: Tensor
    """Never brighter than the input, and equal to it away from the highlights."""
    probability: Tensor
    raw: Tensor
    """The network's own diffuse picture, as its paper would score it."""
    attention: Tensor


class GuidedOutputs(NamedTuple):
    """`Outputs`, in which `attention` is the guide, and then what a guided network adds."""

    diffuse: Tensor
    probability: Tensor
    raw: Tensor
    attention: Tensor
    fill: Tensor
    """The share of `diffuse` that comes from around each pixel."""
    gate: Tensor
    """At the view's size: how far the guide lets each pixel change."""
    correction: Tensor
    """At the view's size: a packed `Correction`, for `TilePredictor`."""
    guide: Tensor
    """`attention` at the view's size. The restorer needs no more of the detector than this and `gate`."""


class TileOutputs(NamedTuple):
    diffuse: Tensor
    probability: Tensor
    fill: Tensor


def _padding(image: Tensor, spec: InputSpec) -> list[int]:
    multiple = max(spec.size_multiple, CELL)
    bottom, right = (
        (sym_max(side, spec.smallest) + multiple - 1) // multiple * multiple - side
        for side in image.shape[2:]
    )
    return [0, right, 0, bottom]


def _cropped(maps: Tensor, like: Tensor) -> Tensor:
    return maps.narrow(2, 0, like.shape[2]).narrow(3, 0, like.shape[3])


def _as_rgb(image: Tensor) -> Tensor:
    """From one channel or three. Indexing, unlike a branch, leaves the choice open in a graph."""
    return image.index_select(1, torch.arange(3, device=image.device) * (image.shape[1] // 3))


def _like(image: Tensor, rgb: Tensor) -> Tensor:
    """`rgb` in the channels of `image`. Gray stays gray, even saved as RGB."""
    colourful = (image - image[:, :1]).abs().amax((1, 2, 3), keepdim=True) > 0
    luma = (rgb * rgb.new_tensor(LUMA).view(3, 1, 1)).sum(1, keepdim=True)
    return torch.where(colourful, rgb, luma).index_select(1, torch.arange(image.shape[1], device=rgb.device))


def _less(image: Tensor, rgb_glare: Tensor) -> Tensor:
    return (image - _like(image, rgb_glare)).relu()


def _own_gate(probability: Tensor, extent_logit: Tensor, padding: list[int]) -> Tensor:
    """Where the network itself sees glare, near a highlight. Only `extent_logit` is padded."""
    nearness = near_highlights(functional.pad(probability, padding))
    return _cropped(ramp(extent_logit.sigmoid(), 0.1, 0.3) * nearness, probability)


class Predictor(nn.Module):
    """Takes N x C x H x W pictures in 0..1, and works at their size. A colour network takes gray too."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Outputs:
        if self.network.input_spec.channels == 1:
            return self._predict(image)
        rgb = _as_rgb(image)
        own = self._predict(rgb)
        return own._replace(diffuse=_less(image, rgb - own.diffuse), raw=_like(image, own.raw).clamp(max=1))

    def _predict(self, image: Tensor) -> Outputs:
        padding = _padding(image, self.network.input_spec)
        prediction = self.network(functional.pad(image, padding, mode="replicate"))
        raw = _cropped(prediction.diffuse, image).clamp(0, 1)
        probability = _cropped(prediction.mask_logit, image).sigmoid()
        glare = _own_gate(probability, prediction.extent_logit, padding) * (image - raw).relu()
        return Outputs(image - glare, probability, raw, _cropped(prediction.attention, image))


class GuidedPredictor(nn.Module):
    """Shrinks gray or RGB pictures in 0..1 to a view, corrects that, and carries the correction back up."""

    def __init__(self, network: GuidedNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, marks: Tensor | None = None) -> GuidedOutputs:
        """`marks` is 1 x 3 x h x w in 0..1, of any size.

        Its channels are where removal is forced, the least that the detector's map may be, and where that
        map is ignored.
        """
        height, width = image.shape[2:]
        longest = sym_max(sym_max(height, width), VIEW_SIDE)
        size = [named((side * VIEW_SIDE + longest - 1) // longest) for side in (height, width)]
        rgb = _as_rgb(image)
        view = resized(rgb, *size, antialias=True)
        marks = image.new_zeros(1, 3, 1, 1) if marks is None else marks
        force, least, ignored = resized(marks, *size).split(1, 1)
        detected = torch.maximum(resized(self.network.detect(view).sigmoid(), *size), least) * (1 - ignored)
        guide = torch.cat([torch.maximum(detected, force), force.expand_as(detected)], 1)

        # With room for the coarse scale, which then needs no padding of its own.
        multiple = COARSE * self.network.input_spec.size_multiple
        bottom, right = (named((side + multiple - 1) // multiple) * multiple - side for side in size)
        padding = [0, right, 0, bottom]
        padded, padded_guide = (functional.pad(maps, padding, mode="replicate") for maps in (view, guide))
        prediction = self.network(padded, padded_guide)
        own = Correction(view, *(_cropped(maps, view) for maps in prediction.correction[1:]))
        gate = _cropped(near_guide(padded_guide, self.network.threshold), view)
        probability = own.probability * gate
        # What is forced counts as a highlight, however dim.
        allowed = gate * _own_gate(torch.maximum(probability, force), prediction.extent_logit, padding)
        correction = own.gated(allowed)._replace(probability=probability).pack()

        result = _finish(self.network.restorer.upsampler, rgb, resized(correction, height, width))
        diffuse = _less(image, rgb - result.diffuse)
        raw = _less(image, resized(own.glare(), height, width)).clamp(max=1)
        attention = resized(detected, height, width)
        return GuidedOutputs(
            diffuse, result.probability, raw, attention, result.fill, gate, correction, detected
        )


class TilePredictor(nn.Module):
    """The last step of `GuidedPredictor`, for one tile of a picture."""

    def __init__(self, network: GuidedNet) -> None:
        super().__init__()
        self.upsampler = network.restorer.upsampler

    def forward(self, image: Tensor, correction: Tensor, rows: Tensor, columns: Tensor) -> TileOutputs:
        """`rows @ correction @ columns` is the part of the correction under `image`, at its size."""
        return _finish(self.upsampler, image, rows @ correction @ columns)


def _finish(upsampler: Upsampler, image: Tensor, enlarged: Tensor) -> TileOutputs:
    correction = upsampler(image, Correction.unpack(enlarged))
    diffuse = (image - correction.glare().relu()).relu()
    return TileOutputs(diffuse, correction.probability.clamp(0, 1), correction.fill)


def predictor_for(network: Network) -> nn.Module:
    return (GuidedPredictor(network) if isinstance(network, GuidedNet) else Predictor(network)).eval()
