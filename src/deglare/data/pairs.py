"""A batch of training pairs."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Pairs:
    """Pictures with their truth. Each property is N x C x H x W, float, in 0..1."""

    packed: Tensor
    """uint8: the properties below, in order, along the channels. One tensor is quick to shuffle and turn."""
    features: Tensor | None = None
    """The network's second argument: a guide, or `Network.features` worked out once for several showings."""

    @classmethod
    def pack(
        cls,
        image: Tensor,
        diffuse: Tensor,
        specular: Tensor,
        *,
        mask: Tensor,
        mask_weight: Tensor,
        loss_weight: Tensor,
    ) -> Self:
        return cls(
            (torch.cat([image, diffuse, specular, mask, mask_weight, loss_weight], 1) * 255).round().byte()
        )

    def with_channels(self, channels: int) -> Self:
        """RGB pairs as they are or, for 1, as their weakest colour, which is what a gray network is shown."""
        if channels == 3:
            return self
        gray = self.packed[:, :9].unflatten(1, (3, 3)).amin(2)
        return type(self)(torch.cat([gray, self.packed[:, 9:]], 1))

    @property
    def image(self) -> Tensor:
        return self._layer(0)

    @property
    def diffuse(self) -> Tensor:
        return self._layer(1)

    @property
    def specular(self) -> Tensor:
        return self._layer(2)

    @property
    def mask(self) -> Tensor:
        return self.packed[:, -3:-2] / 255

    @property
    def mask_weight(self) -> Tensor:
        """Each pixel's weight in a loss on `mask`: low where a photo may hold real glare of its own."""
        return self.packed[:, -2:-1] / 255

    @property
    def loss_weight(self) -> Tensor:
        """The same for `diffuse` and `specular`. It is also 0 around glare of which only a mask is known."""
        return self.packed[:, -1:] / 255

    def _layer(self, number: int) -> Tensor:
        return self.packed[:, :-3].chunk(3, 1)[number] / 255
