"""The contract that every network keeps."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.upsampler import Correction
from deglare.weights.header import InputSpec

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Prediction(NamedTuple):
    """Each field is N x C x H x W, at the input's size unless it says otherwise."""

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
    guide_logit: Tensor | None = None
    """One channel at a size of its own: a detector's log odds of glare, if one ran."""
    correction: Correction | None = None
    """A guided network's result in a form that can be enlarged."""
    coarse: Correction | None = None
    """The same from the coarse scale alone, for a loss of its own."""
    embedding: Tensor | None = None
    """`Detector.EMBEDDING` channels at a sixteenth of the size: what a teacher sees, or a student's guess."""


def extent_from(image: Tensor, diffuse: Tensor) -> Tensor:
    """An `extent_logit` for a network that has no head for it. Changes of a few gray levels are its noise."""
    return ((image - diffuse).mean(1, keepdim=True) - 0.03) * 80


def imagenet_normalised(image: Tensor) -> Tensor:
    mean, deviation = image.new_tensor(IMAGENET).view(2, 3, 1, 1)
    return image.sub(mean).div(deviation)


def resized(maps: Tensor, height: int, width: int, *, antialias: bool = False) -> Tensor:
    """Bilinear, with pixel centres aligned."""
    result: Tensor = functional.interpolate(maps, (height, width), mode="bilinear", antialias=antialias)
    return result


def named(size: int, least: int = 1) -> int:
    """`size` under a symbol of its own. Export takes minutes if every layer must simplify its formula."""
    if not torch.compiler.is_exporting():
        return size
    symbol: int = torch.scalar_tensor(size, dtype=torch.int64).item()  # type: ignore[assignment]
    torch._check(symbol >= least)
    return symbol


class Network(nn.Module):
    """Maps N x C x H x W display-encoded pictures in 0..1 to a `Prediction`."""

    architecture: ClassVar[str]
    stored_in_half: ClassVar[bool] = False
    """Whether its kernels are stored as float16, which halves its files."""
    input_spec: InputSpec
    config: dict[str, Any]
    """The constructor's arguments, as JSON values."""

    def features(self, image: Tensor) -> Tensor | None:
        """Maps from a frozen part, if any, so that training can reuse them. `forward` takes them second."""
        return None

    def load_pretrained(self) -> None:
        """Fetch the public weights that a new run starts from, if there are any."""


class Detector(Network):
    """Says where glare is, and removes nothing."""

    STRIDE, EMBEDDING_STRIDE, EMBEDDING = 4, 16, 96
    sides: ClassVar[tuple[int, ...]] = (448,)
    """Pixels. The longer side of each view whose log odds are averaged. Every second view is mirrored."""
    input_spec = InputSpec(channels=3, size_multiple=32, tile=448, context=64)

    def logits(self, image: Tensor, features: Tensor | None = None) -> Tensor:
        """N x 1 x H/4 x W/4 log odds of glare."""
        return self.read(image, features)[0]

    def read(self, image: Tensor, features: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """The `logits`, and the embedding if there is one."""
        raise NotImplementedError

    def forward(self, image: Tensor, features: Tensor | None = None) -> Prediction:
        logits, embedding = self.read(image, features)
        full = resized(logits, *image.shape[2:])
        return Prediction(
            image, image * 0, full, full, full.sigmoid(), guide_logit=logits, embedding=embedding
        )
