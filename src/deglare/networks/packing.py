"""Exact rewrites of layers on which ONNX Runtime is slow."""

import torch
from torch import Tensor, nn
from torch.nn import functional

TALL, WIDE = 2, 4


class PackedConvolution(nn.Module):
    """For a wide kernel with few outputs, which would leave most vector lanes idle.

    It computes a patch of `TALL` x `WIDE` outputs at each position. Both must divide the input's size.
    """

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


class FlatLinear(nn.Module):
    """Exports as a Gemm, which reads the weight as it is stored. A MatMul needs it transposed on loading."""

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, tokens: Tensor) -> Tensor:
        mapped: Tensor = self.plain(tokens.flatten(0, -2)).unflatten(0, tokens.shape[:-1])
        return mapped


def flatten_linears(network: nn.Module) -> None:
    """In place."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear):
            network.set_submodule(name, FlatLinear(layer))


def pack_heads(network: nn.Module) -> None:
    """In place. A head works at the padded picture's size, which is a multiple of 8."""
    for name, layer in list(network.named_children()):
        if name.endswith("head") and isinstance(layer, nn.Conv2d) and layer.padding == (3, 3):
            setattr(network, name, PackedConvolution(layer))
