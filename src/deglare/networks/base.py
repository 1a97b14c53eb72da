"""The contract that every network keeps."""

from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from deglare.weights.header import Needs


class Prediction(NamedTuple):
    """Each field is N x C x H x W at the input's size."""

    diffuse: Tensor
    """The picture without glare, with the input's channels, nominally in 0..1."""
    specular: Tensor
    """The glare, likewise."""
    mask_logit: Tensor
    """One channel: the log odds that a pixel is in a highlight."""
    extent_logit: Tensor
    """One channel: the log odds that any glare reaches a pixel, a highlight's fading rim included."""
    attention: Tensor
    """One channel in 0..1 for each time that the network looks for glare."""


def extent_from(image: Tensor, diffuse: Tensor) -> Tensor:
    """An `extent_logit` for a network that has no head for it. Changes of a few gray levels are its noise."""
    return ((image - diffuse).mean(1, keepdim=True) - 0.03) * 80


class Network(nn.Module):
    """Maps N x C x H x W display-encoded pictures in 0..1 to a `Prediction`."""

    architecture: ClassVar[str]
    needs: Needs
    config: dict[str, Any]
    """The constructor's arguments, as JSON values."""

    def hints(self, image: Tensor) -> Tensor | None:
        """Feature maps that training never changes, if any. `forward` takes them as a second argument."""
        return None
