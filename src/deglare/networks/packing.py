"""An exact rewrite of wide convolutions with few outputs, on which ONNX Runtime leaves most lanes idle."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TALL, WIDE = 2, 4


class PackedConvolution(nn.Module):
    """Computes a patch of `TALL` x `WIDE` outputs at each position. Both must divide the input's size."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        kernels = [
            functional.pad(plain.weight, (x, WIDE - 1 - x, y, TALL - 1 - y))
            for y in range(TALL)
            for x in range(WIDE)
        ]
        self.weight = nn.Parameter(torch.stack(kernels, 1).flatten(0, 1))
        self.bias = None if plain.bias is None else nn.Parameter(plain.bias.repeat_interleave(TALL * WIDE))
        self.padding = plain.padding

    def forward(self, features: Tensor) -> Tensor:
        patches = functional.conv2d(features, self.weight, self.bias, (TALL, WIDE), self.padding)
        spread: Tensor = patches.unflatten(1, (-1, TALL, WIDE)).permute(0, 1, 4, 2, 5, 3)
        return spread.flatten(4).flatten(2, 3)


def pack_heads(network: nn.Module) -> None:
    """In place. A head works at the padded picture's size, which is a multiple of 8."""
    for name, layer in list(network.named_children()):
        if name.endswith("head") and isinstance(layer, nn.Conv2d) and layer.padding == (3, 3):
            setattr(network, name, PackedConvolution(layer))
