"""The network behind `fast` and `best`: a detector says where glare is, and a restorer removes it."""

from dataclasses import replace

import torch
from torch import Tensor, sym_max, sym_min

from deglare.networks.base import Detector, Network, Prediction, named, resized
from deglare.networks.dino_detector import DinoDetector
from deglare.networks.mobilenet_detector import MobileNetDetector
from deglare.networks.restorer import Restorer

DETECTORS = {detector.architecture: detector for detector in (MobileNetDetector, DinoDetector)}


class GuidedNet(Network):
    """`threshold` is the detector's probability below which nothing changes."""

    architecture = "guided-net"
    stored_in_half = True

    def __init__(self, detector: str = MobileNetDetector.architecture, threshold: float = 0.5) -> None:
        super().__init__()
        self.config = {"detector": detector, "threshold": threshold}
        self.detector: Detector = DETECTORS[detector]()
        self.restorer, self.threshold = Restorer(), threshold
        self.input_spec = replace(self.restorer.input_spec, guided=True)

    def detect(self, image: Tensor) -> Tensor:
        """The detector's log odds, from the whole picture at the size that it knows."""
        spec, (height, width) = self.detector.input_spec, image.shape[2:]
        longest = sym_max(height, width)
        # A small picture is enlarged a little. A training crop is part of a larger one.
        side = longest if self.training else sym_min(spec.tile, longest * 8 // 5)
        rows, columns = (
            named(sym_max(2, (length * side // longest + spec.size_multiple // 2) // spec.size_multiple), 2)
            for length in (height, width)
        )
        return self.detector.logits(resized(image, rows * spec.size_multiple, columns * spec.size_multiple))

    @torch.no_grad()
    def features(self, image: Tensor) -> Tensor:
        """The detector's probability, at the picture's size."""
        was_training = self.detector.training
        self.detector.eval()
        logits = self.detect(image)
        self.detector.train(was_training)
        return resized(logits.sigmoid(), *image.shape[2:])

    def forward(self, image: Tensor, guide: Tensor | None = None) -> Prediction:
        """Given a guide, as `Restorer` takes it, the detector does not run."""
        logits = None
        if guide is None:
            logits = self.detect(image)
            probability = resized(logits.detach().sigmoid(), *image.shape[2:])
            guide = torch.cat([probability, torch.zeros_like(probability)], 1)
        prediction: Prediction = self.restorer(image, guide)
        return prediction._replace(guide_logit=logits)
