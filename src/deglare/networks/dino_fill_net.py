"""`FillNet`, told by a frozen DINOv2 what it is looking at. Weights of format 1 use it."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor, nn

from deglare.networks.base import Prediction
from deglare.networks.dinov2 import CHANNELS, Dinov2
from deglare.networks.fill_net import FillNet, Residual


class DinoHead(FillNet):
    """The part that is trained. It must be given the backbone's features as `tokens`."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__(widths, blocks)
        self.reader = nn.Sequential(
            nn.BatchNorm2d(CHANNELS, affine=False),
            nn.Dropout2d(0.1),
            nn.Conv2d(CHANNELS, widths[-1], 1, bias=False),
            nn.BatchNorm2d(widths[-1]),
        )
        self.mixer = Residual(widths[-1])
        # Both start near silent, so that training can go on from a `FillNet`.
        nn.init.constant_(self.reader.get_parameter("3.weight"), 0.1)
        nn.init.constant_(self.mixer.get_parameter("second.1.weight"), 0.05)

    def _inform(self, features: Tensor, tokens: Tensor | None) -> Tensor:
        informed: Tensor = self.mixer(features + self.reader(tokens))
        return informed


class DinoFillNet(DinoHead):
    """If `paired`, the mean of two heads. Trained apart, they seldom take the same white thing for glare."""

    architecture = "dino-fill-net"

    def __init__(
        self,
        widths: Sequence[int] = (16, 32, 64, 96),
        blocks: Sequence[int] = (0, 1, 1, 2),
        paired: bool = False,
    ) -> None:
        super().__init__(widths, blocks)
        self.config |= {"paired": True} if paired else {}
        # Attention costs the square of a tile's area.
        self.input_spec = replace(self.input_spec, tile=640, context=64)
        self.backbone = Dinov2()
        self.partner = DinoHead(widths, blocks) if paired else None

    def forward(self, image: Tensor, tokens: Tensor | None = None) -> Prediction:
        tokens = self.features(image) if tokens is None else tokens
        own = super().forward(image, tokens)
        if self.partner is None:
            return own
        fields = zip(own, self.partner(image, tokens), strict=True)
        return Prediction(*((a + b) / 2 for a, b in fields if a is not None))

    def features(self, image: Tensor) -> Tensor:
        tokens: Tensor = self.backbone(image)
        return tokens
