"""The objective of a detector on its own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import Tensor, nn
from torch.nn import functional

from deglare.networks.base import Prediction
from deglare.training.objectives.base import Objective

if TYPE_CHECKING:
    from deglare.training.detector_batches import MapBatch


@dataclass(frozen=True)
class DetectionObjective(Objective["MapBatch"]):
    """Weighted cross-entropy. Labels and a teacher's soft targets both arrive as weights."""

    false_alarm_weight: float = 1
    focus: float = 0
    """How much more a false alarm weighs once the detector is sure of it, as in the focal loss."""
    embedding_weight: float = 0
    """On the teacher's embedding. It speaks of every place in every photo, whereas glare is rare."""

    def losses(self, prediction: Prediction, batch: "MapBatch", critic: nn.Module) -> dict[str, Tensor]:
        logit, (glare, other) = prediction.guide_logit, batch.maps.split(1, 1)
        assert logit is not None
        other = other * (1 + self.focus * logit.detach().sigmoid() * (glare < 0.3 * other))
        scale = 0.1 / len(logit)
        losses = {
            "missed": scale * (glare * functional.softplus(-logit)).sum(),
            "false_alarm": scale * self.false_alarm_weight * (other * functional.softplus(logit)).sum(),
        }
        if prediction.embedding is not None and batch.embedding is not None and self.embedding_weight:
            target, known = batch.embedding[:, :-1], batch.embedding[:, -1:]
            error = functional.smooth_l1_loss(prediction.embedding, target, reduction="none")
            losses["embedding"] = self.embedding_weight * (error * known).mean()
        return losses
