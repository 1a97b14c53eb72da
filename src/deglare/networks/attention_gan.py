"""The generator of Xu, Li and Chen 2021, "Highlight Removal from A Single Grayscale Image Using Attentive
GAN". Equation numbers are the paper's."""

from collections.abc import Sequence
from itertools import pairwise
from math import lcm

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.base import Network, Prediction, extent_from
from deglare.weights.header import InputSpec

INSIDE_TANH = 0.98
"""Pure black and white are moved in this far, where tanh has an inverse."""


class ConvLSTM(nn.Module):
    """Eq. 3. Each peephole weight is one number for a channel, so that any picture size fits."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(2 * width, 4 * width, 3, padding=1)
        self.peepholes = nn.Parameter(torch.zeros(3, width, 1, 1))

    def forward(self, features: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, forget, candidate, emit = self.gates(torch.cat([features, hidden], 1)).chunk(4, 1)
        admit, forget, emit = (
            torch.sigmoid(gate + peephole * cell)
            for gate, peephole in zip((admit, forget, emit), self.peepholes.unbind(), strict=True)
        )
        cell = forget * cell + admit * candidate.tanh()
        return emit * cell.tanh(), cell


class ResidualLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.second(self.first(features).relu()))


class AttentionModule(nn.Module):
    """Figure 5's block, run `recursions` times with the same weights. Returns each time's intensity mask."""

    def __init__(self, width: int, recursions: int, cell: int) -> None:
        super().__init__()
        self.recursions, self.cell = recursions, cell
        self.extractor = nn.Sequential(
            nn.Conv2d(2 * cell**2, width, 3, padding=1), nn.ReLU(), *(ResidualLayer(width) for _ in range(4))
        )
        self.memory = ConvLSTM(width)
        self.mask_head = nn.Conv2d(width, cell**2, 3, padding=1)
        nn.init.constant_(self.mask_head.get_parameter("bias"), -2)

    def forward(self, image: Tensor) -> Tensor:
        image = functional.pixel_unshuffle(image, self.cell)
        masks, state = [torch.full_like(image, 0.5)], None
        for _ in range(self.recursions):
            features = self.extractor(_channels_last(image, masks[-1]))
            state = self.memory(features, *(state or (torch.zeros_like(features),) * 2))
            masks.append(self.mask_head(state[0]).float().sigmoid())
        return functional.pixel_shuffle(torch.cat(masks[1:], 1), self.cell)


class Doubling(nn.ConvTranspose2d):
    """Exported as the equal 2 x 2 convolution and pixel shuffle, which ONNX Runtime runs faster."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__(coarse, fine, 4, 2, 1)

    def forward(self, features: Tensor, output_size: list[int] | None = None) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return super().forward(features, output_size)
        taps = self.weight.reshape(self.in_channels, self.out_channels, 2, 2, 2, 2).flip(2, 4)
        kernel = taps.permute(1, 3, 5, 0, 2, 4).flatten(0, 2)
        bias = self.get_parameter("bias")[:, None].expand(-1, 4).flatten()
        phases = functional.conv2d(features, kernel, bias, padding=1)
        return functional.pixel_shuffle(phases, 2)[..., 1:-1, 1:-1]


class Autoencoder(nn.Module):
    """Figure 6's choice with skip connections. It returns what goes into the last tanh."""

    def __init__(self, inputs: int, widths: Sequence[int], cell: int) -> None:
        super().__init__()
        self.cell = cell
        self.entry = nn.Conv2d(inputs * cell**2, widths[0], 3, padding=1)
        self.down = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(fine, coarse, 4, 2, 1), nn.ReLU(), nn.Conv2d(coarse, coarse, 3, padding=1)
            )
            for fine, coarse in pairwise(widths)
        )
        self.up = nn.ModuleList(Doubling(coarse, fine) for fine, coarse in pairwise(widths))
        self.join = nn.ModuleList(nn.Conv2d(2 * width, width, 3, padding=1) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], cell**2, 1)

    @torch.no_grad()
    def start_as_residual(self) -> None:
        """Make the output nearly zero, and let features pass each 3 x 3 layer, so deep levels learn early."""
        for name, kernel in self.named_parameters():
            if name.startswith(("down", "join")) and kernel.shape[2:] == (3, 3):
                for inputs in kernel.split(len(kernel), 1):
                    inputs += nn.init.dirac_(torch.empty_like(inputs))
        self.head.weight *= 0.1
        self.head.get_parameter("bias").zero_()

    def forward(self, given: Tensor) -> Tensor:
        skips = [self.entry(_channels_last(functional.pixel_unshuffle(given, self.cell))).relu()]
        for layer in self.down:
            skips.append(layer(skips[-1]).relu())
        features = skips.pop()
        for level in reversed(range(len(skips))):
            features = self.join[level](torch.cat([skips[level], self.up[level](features).relu()], 1)).relu()
        return functional.pixel_shuffle(self.head(features).float(), self.cell)


def _channels_last(*maps: Tensor) -> Tensor:
    """Maps, joined in the layout in which convolutions are fastest."""
    return torch.cat(maps, 1).contiguous(memory_format=torch.channels_last)


def generated(image: Tensor, output: Tensor, attention: Tensor | None = None) -> Prediction:
    """A generator's `output` in -1..1 as a prediction. Its mask is where it took a tenth of white away."""
    diffuse = (output + 1) / 2
    mask_logit = (image - diffuse - 0.1) * 60
    looks = mask_logit.sigmoid() if attention is None else attention
    return Prediction(diffuse, image - diffuse, mask_logit, extent_from(image, diffuse), looks)


class AttentionGenerator(Network):
    """With no `recursions`, it is the plain U-Net of the paper's baselines and third ablation.

    The last three arguments depart from the paper, to learn more in a short run. A `cell` folds squares of
    that side into channels, for the autoencoder or the attention module. With `residual`, the autoencoder
    gives a change to the input and not the whole picture.
    """

    architecture = "attention-gan"

    def __init__(
        self,
        widths: Sequence[int] = (32, 64, 128, 256, 256),
        attention_width: int = 32,
        recursions: int = 4,
        cell: int = 1,
        attention_cell: int = 1,
        residual: bool = False,
    ) -> None:
        super().__init__()
        self.config = {
            "widths": list(widths),
            "attention_width": attention_width,
            "recursions": recursions,
            "cell": cell,
            "attention_cell": attention_cell,
            "residual": residual,
        }
        multiple = lcm(cell * 2 ** (len(widths) - 1), attention_cell)
        self.input_spec = InputSpec(channels=1, size_multiple=multiple, tile=640, context=64)
        self.attention = AttentionModule(attention_width, recursions, attention_cell) if recursions else None
        self.autoencoder = Autoencoder(2 if recursions else 1, widths, cell)
        self.residual = residual
        if residual:
            self.autoencoder.start_as_residual()

    def forward(self, image: Tensor) -> Prediction:
        centred = image * 2 - 1
        masks = None if self.attention is None else self.attention(centred)
        found = self.autoencoder(centred if masks is None else torch.cat([centred, masks[:, -1:]], 1))
        if self.residual:
            # tanh(found + atanh(start)), without the atanh that ONNX Runtime is slow at.
            change, start = found.tanh(), centred * INSIDE_TANH
            return generated(image, (change + start) / (1 + change * start) / INSIDE_TANH, masks)
        return generated(image, found.tanh(), masks)
