"""The teacher, and the detector of `best`: a small head on frozen DINOv2."""

import torch
from torch import Tensor, nn

from deglare.networks import dinov2
from deglare.networks.base import Detector, resized


class DinoDetector(Detector):
    """The tokens say what a place is, and a thin branch on the pixels says which part of it shines."""

    architecture = "dino-detector"

    def __init__(self, width: int = 128, detail_width: int = 24) -> None:
        super().__init__()
        self.config = {"width": width, "detail_width": detail_width}
        self.backbone = dinov2.Dinov2()
        self.reader = nn.Sequential(
            nn.BatchNorm2d(dinov2.CHANNELS, affine=False),
            nn.Dropout2d(0.2),
            nn.Conv2d(dinov2.CHANNELS, width, 1),
            nn.GELU(),
            nn.Dropout2d(0.1),
        )
        self.narrow = nn.Conv2d(width, detail_width, 3, padding=1, padding_mode="replicate")
        self.detail = nn.Sequential(
            nn.Conv2d(3, detail_width, 8, 4, 2, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv2d(detail_width, detail_width, 3, padding=1),
        )
        self.mixer = nn.Sequential(nn.ReLU(), nn.Conv2d(detail_width, detail_width, 1), nn.ReLU())
        self.head = nn.Conv2d(2 * detail_width, 1, 1)

    def features(self, image: Tensor) -> Tensor:
        tokens: Tensor = self.backbone(image)
        return tokens

    def read(self, image: Tensor, features: Tensor | None = None) -> tuple[Tensor, Tensor]:
        detail = self.detail(image * 4 - 2)
        tokens = self.features(image) if features is None else features
        embedding = self.reader[:3](tokens)
        meaning = resized(self.narrow(self.reader[3:](embedding)), *detail.shape[2:])
        logits: Tensor = self.head(torch.cat([meaning, self.mixer(meaning + detail)], 1)).float() - 1
        return logits, embedding[:, : self.EMBEDDING]
