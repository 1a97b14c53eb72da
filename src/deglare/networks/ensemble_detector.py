"""The detector of `best`: the teacher and its student together, since they make different mistakes."""

import torch
from torch import Tensor

from deglare.networks.base import Detector
from deglare.networks.dino_detector import DinoDetector
from deglare.networks.mobilenet_detector import MobileNetDetector

STUDENT_SHARE = 0.4
"""Of the log odds."""


class EnsembleDetector(Detector):
    architecture = "ensemble-detector"

    def __init__(self) -> None:
        super().__init__()
        self.dino, self.mobilenet = DinoDetector(), MobileNetDetector()

    def read(self, image: Tensor, features: Tensor | None = None) -> tuple[Tensor, None]:
        return torch.lerp(self.dino.logits(image), self.mobilenet.logits(image), STUDENT_SHARE), None
