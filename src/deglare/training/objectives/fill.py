"""The objective of `fast`."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.networks.base import Prediction
from deglare.training.objectives.base import Objective

VISIBLE_GLARE = 0.025


@dataclass(frozen=True)
class FillObjective(Objective):
    detection_weight: float = 0.06
    dice_weight: float = 0.3
    detail_weight: float = 0
    harm_weight: float = 0
    colour_weight: float = 0
    relative: bool = False
    """Whether each picture's error counts against its own size, as in PSNR, so that dim glare matters too."""

    def losses(self, prediction: Prediction, pairs: Pairs, critic: nn.Module) -> dict[str, Tensor]:
        trust = pairs.trust
        error = (prediction.diffuse - pairs.diffuse) * trust
        extent = (pairs.specular.mean(1, keepdim=True) > VISIBLE_GLARE).float()
        # A root for each picture makes slight harm to a clean one matter beside a large highlight.
        rmse = (error.square().mean((1, 2, 3), keepdim=True) + 1e-6).sqrt()
        weight = 0.05 / (rmse.detach() + 0.02) if self.relative else 1
        error = error * weight
        losses = {
            "l1": error.abs().mean(),
            "rmse": (rmse * weight).mean(),
            "mask": self._detection(prediction.mask_logit, pairs.mask, pairs.mask_trust),
            "extent": self._detection(prediction.extent_logit, extent, trust) / 2,
        }
        if self.detail_weight:
            # Blending a scratch or a letter away costs little in brightness, and all of its edges.
            steps = error.mean(1).diff(dim=1).abs().mean() + error.mean(1).diff(dim=2).abs().mean()
            losses["detail"] = self.detail_weight * steps
        if self.colour_weight:
            # Gray is the safest guess for a core, and the one that shows most.
            losses["colour"] = self.colour_weight * (error - error.mean(1, keepdim=True)).abs().mean()
        if self.harm_weight:
            # Darkening a backdrop beside a product looks far worse than its share of the error.
            far_from_glare = 1 - functional.max_pool2d(functional.max_pool2d(extent, 4), 3, 1, 1)
            harm = functional.avg_pool2d((-error).relu().mean(1, keepdim=True), 4)
            losses["harm"] = self.harm_weight * (harm * far_from_glare).mean()
        return losses

    def _detection(self, logit: Tensor, truth: Tensor, trust: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(logit, truth, trust)
        found = logit.sigmoid()
        overlap, total = (found * truth * trust).sum((1, 2, 3)), ((found + truth) * trust).sum((1, 2, 3))
        dice = 1 - (2 * overlap + 20) / (total + 20)
        return self.detection_weight * (entropy + self.dice_weight * dice.mean())
