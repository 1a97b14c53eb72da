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
        """The detector's log odds, from the whole picture at the sizes that it knows."""
        longest, sides = sym_max(*image.shape[2:]), self.detector.sides
        if self.training:  # A crop is part of a larger picture.
            return self._logits(image, longest)
        # A small picture is enlarged a little.
        largest = sym_min(sides[0], longest * 8 // 5)
        total = self._logits(image, largest)
        for number, side in enumerate(sides[1:]):
            mirror = [] if number % 2 else [3]
            logits = self._logits(image.flip(mirror), largest * side // sides[0]).flip(mirror)
            total = total + resized(logits, *total.shape[2:])
        return total / len(sides)

    def _logits(self, image: Tensor, side: int) -> Tensor:
        multiple, longest = self.detector.input_spec.size_multiple, sym_max(*image.shape[2:])
        rows, columns = (
            named(sym_max(2, (length * side // longest + multiple // 2) // multiple), 2)
            for length in image.shape[2:]
        )
        return self.detector.logits(resized(image, rows * multiple, columns * multiple, antialias=True))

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
