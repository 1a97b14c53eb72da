"""The detector of `fast`: MobileNetV3-large (Howard et al. 2019) under a small feature pyramid."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.errors import ModelError
from deglare.networks.base import Detector, imagenet_normalised, resized

ENCODER, REVISION = "timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7"
STAGES = (
    ((3, 64, 24, 2, 0), (3, 72, 24, 1, 0)),
    ((5, 72, 40, 2, 24), (5, 120, 40, 1, 32), (5, 120, 40, 1, 32)),
    ((3, 240, 80, 2, 0), (3, 200, 80, 1, 0), (3, 184, 80, 1, 0), (3, 184, 80, 1, 0)),
    ((3, 480, 112, 1, 120), (3, 672, 112, 1, 168)),
    ((5, 672, 160, 2, 168), (5, 960, 160, 1, 240), (5, 960, 160, 1, 240)),
)
"""Each block's kernel, expanded width, output width, stride and squeeze width."""


class FrozenDepthwise(torch.autograd.Function):
    """Its gradient is computed as a forward convolution, which a CPU does ten times as fast in bfloat16."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        context.weight, context.shape, context.stride = weight, maps.shape, stride
        return functional.conv2d(maps, weight, bias, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        weight, stride = context.weight.flip(2, 3).to(gradient.dtype), context.stride
        if stride > 1:
            spread = gradient.new_zeros(context.shape).contiguous(memory_format=torch.channels_last)
            spread[..., ::stride, ::stride] = gradient
            gradient = spread
        return functional.conv2d(gradient, weight, padding="same", groups=len(weight)), None, None, None


def _normalised(maps: Tensor, layer: nn.Conv2d, norm: nn.BatchNorm2d) -> Tensor:
    """A convolution with its frozen batch norm folded in, which saves a pass over the maps."""
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    if not layer.training:  # ONNX Runtime folds it as it loads a graph.
        return functional.batch_norm(layer(maps), mean, variance, norm.weight, norm.bias, eps=norm.eps)
    scale = norm.weight * (variance + norm.eps).rsqrt()
    weight, bias = layer.weight * scale.view(-1, 1, 1, 1), norm.bias - mean * scale
    if layer.groups > 1:
        result: Tensor = FrozenDepthwise.apply(maps, weight, bias, layer.stride[0])  # type: ignore[no-untyped-call]
        return result
    return functional.conv2d(maps, weight, bias, layer.stride, layer.padding)


def _convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


class SqueezeExcitation(nn.Module):
    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(width, squeezed, 1), nn.Conv2d(squeezed, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        squeezed = self.conv_reduce(functional.adaptive_avg_pool2d(maps, 1)).relu()
        return maps * functional.hardsigmoid(self.conv_expand(squeezed))


class SeparableBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _convolution(width, width, 3, groups=width), nn.BatchNorm2d(width)
        self.conv_pw, self.bn2 = _convolution(width, width), nn.BatchNorm2d(width)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + _normalised(_normalised(maps, self.conv_dw, self.bn1).relu_(), self.conv_pw, self.bn2)


class InvertedResidual(nn.Module):
    def __init__(
        self, inputs: int, kernel: int, width: int, outputs: int, stride: int, squeezed: int
    ) -> None:
        super().__init__()
        self.conv_pw, self.bn1 = _convolution(inputs, width), nn.BatchNorm2d(width)
        self.conv_dw, self.bn2 = _convolution(width, width, kernel, stride, width), nn.BatchNorm2d(width)
        self.se = SqueezeExcitation(width, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _convolution(width, outputs), nn.BatchNorm2d(outputs)
        self.activation: Callable[[Tensor], Tensor] = functional.hardswish if outputs >= 80 else torch.relu_
        # On a CPU, the gradient of these few weights would cost more than all the rest.
        for depthwise in (self.conv_dw, self.bn2):
            depthwise.requires_grad_(False)
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, maps: Tensor) -> Tensor:
        wide = self.activation(_normalised(maps, self.conv_pw, self.bn1))
        wide = self.activation(_normalised(wide, self.conv_dw, self.bn2))
        narrow = _normalised(self.se(wide), self.conv_pwl, self.bn3)
        return maps + narrow if self.is_residual else narrow


class Encoder(nn.Module):
    """Its tensors have the names of the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _convolution(3, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks = nn.ModuleList([nn.Sequential(SeparableBlock(16))])
        width = 16
        for blocks in STAGES:
            stage = nn.Sequential()
            for block in blocks:
                stage.append(InvertedResidual(width, *block))
                width = block[2]
            self.blocks.append(stage)
        # The layers above stride 8 cost half of a backward pass, and edges need no relearning.
        for early in (self.conv_stem, self.bn1, self.blocks[:2]):
            early.requires_grad_(False)

    def forward(self, image: Tensor) -> list[Tensor]:
        """The maps at strides 4, 8, 16 and 32."""
        maps = [functional.hardswish(_normalised(imagenet_normalised(image), self.conv_stem, self.bn1))]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return [maps[2], maps[3], maps[5], maps[6]]


class MobileNetDetector(Detector):
    """With `embeds`, it also guesses its teacher's embedding in training, to learn what things are."""

    architecture = "mobilenet-detector"
    sides = (448, 320)

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 96), embeds: bool = False) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "embeds": embeds}
        self.encoder = Encoder()
        self.laterals = nn.ModuleList(
            nn.Sequential(_convolution(inputs, width), nn.BatchNorm2d(width))
            for inputs, width in zip((24, 40, 112, 160), widths, strict=True)
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(nn.ReLU(), nn.Conv2d(width, finer, 3, padding=1))
            for width, finer in zip(widths, (widths[0], *widths), strict=False)
        )
        self.head = nn.Conv2d(widths[0], 1, 1)
        self.embedding_head = nn.Conv2d(112 + 160, self.EMBEDDING, 1) if embeds else None

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        try:
            published = load_file(hf_hub_download(ENCODER, "model.safetensors", revision=REVISION))
        except Exception as error:  # The hub, its HTTP client and safetensors share no narrower base.
            raise ModelError(f"{ENCODER}: cannot be fetched ({str(error).splitlines()[0]})") from error
        self.encoder.load_state_dict({name: published[name] for name in self.encoder.state_dict()})

    def read(self, image: Tensor, features: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        skips, maps = self.encoder(image), None
        for skip, lateral, decode in reversed(list(zip(skips, self.laterals, self.decoder, strict=True))):
            maps = decode(lateral(skip) if maps is None else lateral(skip) + resized(maps, *skip.shape[2:]))
        logits: Tensor = self.head(maps).float() - 1
        if not (self.embedding_head and self.training):
            return logits, None
        deep = torch.cat([skips[2], resized(skips[3], *skips[2].shape[2:])], 1)
        return logits, 0.2 * self.embedding_head(deep).float()
