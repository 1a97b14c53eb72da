"""Karacan's loss. Equation numbers are the paper's; the loss weight is 1 throughout on the paper's data."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.networks.base import Prediction
from deglare.training.objectives.base import Objective


@dataclass(frozen=True)
class MsPATObjective(Objective[Pairs]):
    """Eq. 8."""

    removal_weight: float = 1
    """On both squared errors. The paper's is 1."""

    def losses(self, prediction: Prediction, pairs: Pairs, critic: nn.Module) -> dict[str, Tensor]:
        mask, found, mask_weight = pairs.mask, prediction.mask_logit.sigmoid(), pairs.mask_weight
        overlap, total = (mask * found * mask_weight).sum(), ((mask + found) * mask_weight).sum()
        weight = self.removal_weight * pairs.loss_weight
        return {
            # Eq. 9, as a mean: its sum over 40,000 pixels would drown the other three terms.
            "bce": functional.binary_cross_entropy_with_logits(prediction.mask_logit, mask, mask_weight),
            "dice": 1 - (1 + 2 * overlap) / (1 + total),  # Eq. 10
            "specular": (weight * (pairs.specular - prediction.specular).square()).mean(),  # Eq. 11
            "diffuse": (weight * (pairs.diffuse - prediction.diffuse).square()).mean(),  # Eq. 12
        }
