"""MsPAT: Karacan 2025, "Joint Detection and Removal of Specular Highlights using Vision Transformer with
Multi-scale Patch Attention". Equation numbers are the paper's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.base import Network, Prediction, extent_from
from deglare.weights.header import InputSpec

GRID = 8
"""The smallest patches cut the features into 8 x 8."""


def patch_attention(query: Tensor, key: Tensor, value: Tensor, grid: int) -> Tensor:
    """One head, Eq. 4 to 6: each of `grid` x `grid` patches is a token. All are N x c x h x w."""
    if grid == 1:
        return value  # A softmax over one token is 1.
    count, channels, height, width = value.shape
    patched = (count, channels, grid, height // grid, grid, width // grid)
    queries, keys, values = (
        features.reshape(patched).permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
        for features in (query, key, value)
    )
    similarity = queries @ keys.mT / queries.shape[2] ** 0.5  # Eq. 4
    attended = similarity.softmax(-1) @ values  # Eq. 5 and 6
    patches = attended.reshape(count, grid, grid, channels, height // grid, width // grid)
    merged: Tensor = patches.permute(0, 3, 1, 4, 2, 5).reshape(count, channels, height, width)
    return merged


class MultiScalePatchAttention(nn.Module):
    """`scales` has each head's patch side, in eighths of the features' side."""

    def __init__(self, width: int, scales: Sequence[int]) -> None:
        super().__init__()
        self.scales = scales
        self.embed = nn.Conv2d(width, 3 * width, 1)
        self.merge = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[2:]
        bottom, right = ((side + GRID - 1) // GRID * GRID - side for side in (height, width))
        embedded = self.embed(functional.pad(features, (0, right, 0, bottom), mode="reflect"))
        queries, keys, values = (part.chunk(len(self.scales), 1) for part in embedded.chunk(3, 1))
        heads = [
            patch_attention(query, key, value, GRID // scale)
            for query, key, value, scale in zip(queries, keys, values, self.scales, strict=True)
        ]
        joined = torch.cat(heads, 1).narrow(2, 0, height).narrow(3, 0, width)  # Eq. 7
        return functional.relu(self.merge(joined))


class SqueezeExcitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze, self.excite = nn.Linear(width, width // 16), nn.Linear(width // 16, width)

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.excite(self.squeeze(features.mean((2, 3))).relu()).sigmoid()
        return features * weights[:, :, None, None]


class Block(nn.Module):
    """Attention, then LocalViT's feed-forward network, each with a residual connection."""

    def __init__(self, width: int, scales: Sequence[int]) -> None:
        super().__init__()
        hidden = 4 * width
        self.attention = MultiScalePatchAttention(width, scales)
        self.feed_forward = nn.Sequential(
            *(nn.Conv2d(width, hidden, 1, bias=False), nn.GroupNorm(1, hidden), nn.ReLU6()),
            *(
                nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden, bias=False),
                nn.GroupNorm(1, hidden),
                nn.ReLU6(),
            ),
            SqueezeExcitation(hidden),
            *(nn.Conv2d(hidden, width, 1, bias=False), nn.GroupNorm(1, width)),
        )
        # Each block starts close to the identity, or a deep stack drowns the encoder's features.
        nn.init.constant_(self.feed_forward[-1].get_parameter("weight"), 0.1)

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.attention(features)
        transformed: Tensor = features + self.feed_forward(features)
        return transformed


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True))


class MsPAT(Network):
    architecture = "mspat"

    def __init__(self, width: int = 256, blocks: int = 8, scales: Sequence[int] = (8, 4, 2, 1)) -> None:
        super().__init__()
        self.config = {"width": width, "blocks": blocks, "scales": list(scales)}
        # Patches grow with the picture, so tiles stay near the size that it is trained on.
        self.input_spec = InputSpec(channels=3, size_multiple=4, smallest=32, tile=320, context=32)
        quarter, half = width // 4, width // 2
        self.encoder = nn.Sequential(
            _normalised(nn.Conv2d(3, quarter, 7, padding=3, bias=False)),
            _normalised(nn.Conv2d(quarter, half, 3, 2, 1, bias=False)),
            _normalised(nn.Conv2d(half, width, 3, 2, 1, bias=False)),
        )
        self.blocks = nn.Sequential(*(Block(width, scales) for _ in range(blocks)))
        self.decoder = nn.Sequential(
            _normalised(nn.ConvTranspose2d(width, half, 4, 2, 1, bias=False)),
            _normalised(nn.ConvTranspose2d(half, quarter, 4, 2, 1, bias=False)),
        )
        # The mask's head and the specular head read the same features, so one convolution holds both.
        self.mask_and_specular_head = nn.Conv2d(quarter, 1 + 3, 7, padding=3)
        self.residual_head = nn.Conv2d(quarter + 1 + 3, 3, 7, padding=3)
        for parameter in (*self.mask_and_specular_head.parameters(), *self.residual_head.parameters()):
            nn.init.normal_(parameter, std=1e-4)

    def forward(self, image: Tensor) -> Prediction:
        features = self.decoder(self.blocks(self.encoder(image * 2 - 1)))
        mask_logit, specular = self.mask_and_specular_head(features).float().split([1, 3], 1)
        mask = mask_logit.sigmoid()
        diffuse = image - self.residual_head(torch.cat([features, mask, specular], 1)).float()
        return Prediction(diffuse, specular, mask_logit, extent_from(image, diffuse), mask)
