"""The objective of the networks that fill from around a highlight or lift its veil."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.data.synthesis.filters import grow
from deglare.networks.base import Prediction, resized
from deglare.networks.gates import ramp
from deglare.training.objectives.base import Objective

VISIBLE_GLARE = 0.025


@dataclass(frozen=True)
class FillObjective(Objective[Pairs]):
    detection_weight: float = 0.06
    dice_weight: float = 0.3
    detail_weight: float = 0
    harm_weight: float = 0
    colour_weight: float = 0
    ceiling_weight: float = 0
    """On a result that is brighter than `diffuse` in a labelled highlight, whose truth is unknown."""
    erasure_weight: float = 0
    """On flattening the surface's detail where it still shows. By error alone, a fill would replace print."""
    coarse_weight: float = 0
    """On the coarse scale's own result, which is also all that the upsampler learns from."""
    relative: bool = False
    """Whether each picture's error counts against its own size, as in PSNR, so that dim glare matters too."""

    def losses(self, prediction: Prediction, pairs: Pairs, critic: nn.Module) -> dict[str, Tensor]:
        loss_weight = pairs.loss_weight
        error = (prediction.diffuse - pairs.diffuse) * loss_weight
        extent = (pairs.specular.mean(1, keepdim=True) > VISIBLE_GLARE).float()
        # A root for each picture makes slight harm to a clean one matter beside a large highlight.
        rmse = (error.square().mean((1, 2, 3), keepdim=True) + 1e-6).sqrt()
        weight = 0.05 / (rmse.detach() + 0.02) if self.relative else 1
        error = error * weight
        losses = {
            "l1": error.abs().mean(),
            "rmse": (rmse * weight).mean(),
            "mask": self._detection(prediction.mask_logit, pairs.mask, pairs.mask_weight),
            "extent": self._detection(prediction.extent_logit, extent, loss_weight) / 2,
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
        if self.ceiling_weight:
            labelled = pairs.mask * pairs.mask_weight * (loss_weight == 0)
            excess = ((prediction.diffuse - pairs.diffuse).relu() * labelled).mean(1).sum((1, 2))
            losses["ceiling"] = self.ceiling_weight * (excess / (labelled.sum((1, 2, 3)) + 30)).mean()
            # Its counterpart, likewise by the spot and not by the pixel: bright things that are not glare.
            white = pairs.image.amin(1, keepdim=True)
            stands_out = white - resized(functional.avg_pool2d(white, 16), *white.shape[2:]) > 0.06
            spared = stands_out * (loss_weight > 0.5) * (1 - extent)
            lost = ((pairs.diffuse - prediction.diffuse).relu() * spared).mean(1).sum((1, 2))
            losses["spared"] = 2 * self.ceiling_weight * (lost / (spared.sum((1, 2, 3)) + 30)).mean()
            logit = prediction.extent_logit
            losses["extent"] += self.detection_weight * (functional.softplus(-logit) * labelled).mean()
        if self.erasure_weight and prediction.correction and prediction.coarse:
            erased = prediction.correction.slope.relu() + 0.5 * prediction.coarse.slope.relu()
            losses["erasure"] = (
                self.erasure_weight * (erased * _surviving(pairs) * loss_weight * weight).mean()
            )
        if self.coarse_weight and (coarse := prediction.coarse):
            error = (coarse.view - coarse.glare() - pairs.diffuse) * loss_weight
            rmse = (error.square().mean((1, 2, 3), keepdim=True) + 1e-6).sqrt()
            misses = ((coarse.probability - pairs.mask).square() * pairs.mask_weight).mean()
            losses["coarse"] = self.coarse_weight * ((rmse * weight).mean() + 0.2 * misses)
        if prediction.guide_logit is not None:
            losses["guide"] = self._guide(
                prediction.guide_logit, torch.maximum(extent, pairs.mask), loss_weight
            )
        return losses

    def _guide(self, logit: Tensor, truth: Tensor, loss_weight: Tensor) -> Tensor:
        """A detector must cover all glare, and may spill a little."""
        size = logit.shape[2], logit.shape[3]
        glare = functional.adaptive_max_pool2d(truth, size)
        other = functional.adaptive_avg_pool2d(loss_weight, size) * (1 - grow(glare, 5))
        missed = (glare * functional.softplus(-logit)).sum() / (glare.sum() + 10)
        return self.detection_weight * (0.5 * missed + 2 * (other * functional.softplus(logit)).mean())

    def _detection(self, logit: Tensor, truth: Tensor, loss_weight: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(logit, truth, loss_weight)
        found = logit.sigmoid()
        overlap, total = (
            (found * truth * loss_weight).sum((1, 2, 3)),
            ((found + truth) * loss_weight).sum((1, 2, 3)),
        )
        dice = 1 - (2 * overlap + 20) / (total + 20)
        return self.detection_weight * (entropy + self.dice_weight * dice.mean())


def _surviving(pairs: Pairs) -> Tensor:
    """Near 1 where the picture's fine detail is mostly the surface's own, by their local correlation."""
    gray = torch.cat([pairs.image.mean(1, keepdim=True), pairs.diffuse.mean(1, keepdim=True)], 1)
    seen, own = (gray - resized(functional.avg_pool2d(gray, 4), *gray.shape[2:])).split(1, 1)
    moments = functional.avg_pool2d(torch.cat([seen * own, seen * seen, own * own], 1), 4)
    shared, first, second = functional.avg_pool2d(moments, 3, 1, 1).split(1, 1)
    correlation = shared / ((first * second).sqrt() + 1e-5)
    return resized(ramp(correlation, 0.3, 0.7), *gray.shape[2:]) * (gray[:, :1] < 0.97)
