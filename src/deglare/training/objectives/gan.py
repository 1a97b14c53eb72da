"""Xu et al.'s loss, of which their ablations and baselines are settings. Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.data.pairs import Pairs
from deglare.networks.base import Prediction
from deglare.networks.discriminators import DISCRIMINATORS
from deglare.training.objectives.base import Objective

SSIM_WINDOW, SSIM_C1, SSIM_C2 = 5, 0.0001, 0.0009
THETA = 0.5


@dataclass(frozen=True)
class GanObjective(Objective[Pairs]):
    """Eq. 4."""

    mse_weight: float = 100
    ssim_weight: float = 10
    attention_weight: float = 100
    l1_weight: float = 0
    """Pix2Pix's content loss."""
    discriminator: Literal["pixel", "patch", "picture"] = "pixel"
    discriminator_width: int = 64
    conditional: bool = False
    """The discriminator also sees the input, as in Pix2Pix."""
    judged_every: int = 1
    """Only every n-th row and column is judged, which costs a pixel discriminator nothing on average."""

    def losses(self, prediction: Prediction, pairs: Pairs, critic: nn.Module) -> dict[str, Tensor]:
        truth, loss_weight = pairs.diffuse, pairs.loss_weight
        output = torch.lerp(truth, prediction.diffuse, loss_weight)
        losses = {
            "mse": self.mse_weight * (output - truth).square().mean(),  # Eq. 5
            "l1": self.l1_weight * (output - truth).abs().mean(),
            "gan": functional.logsigmoid(-self._judge(critic, output, pairs.image)).mean(),  # Eq. 8
        }
        if self.ssim_weight:
            losses["ssim"] = self.ssim_weight * ssim_loss(output, truth)
        if self.attention_weight:
            intensity = intensity_mask(pairs.image, truth)
            losses["attention"] = self.attention_weight * attention_loss(
                prediction.attention, intensity, loss_weight
            )
        return losses

    def make_critic(self, channels: int) -> nn.Module:
        return DISCRIMINATORS[self.discriminator](channels * (1 + self.conditional), self.discriminator_width)

    def critic_loss(self, diffuse: Tensor, pairs: Pairs, critic: nn.Module) -> Tensor:
        """Eq. 9, negated: the discriminator maximises it."""
        candidates = torch.cat([pairs.diffuse, torch.lerp(pairs.diffuse, diffuse, pairs.loss_weight)])
        real, fake = self._judge(critic, candidates, pairs.image.repeat(2, 1, 1, 1)).chunk(2)
        return -(functional.logsigmoid(real) + functional.logsigmoid(-fake)).mean()

    def _judge(self, critic: nn.Module, candidate: Tensor, image: Tensor) -> Tensor:
        shown = torch.cat([candidate, image], 1) if self.conditional else candidate
        logit: Tensor = critic(shown[..., :: self.judged_every, :: self.judged_every] * 2 - 1).float()
        return logit


def ssim_loss(output: Tensor, truth: Tensor) -> Tensor:
    """Eq. 6, averaged over every window that fits."""
    moments = torch.cat([output, truth, output * output + truth * truth, output * truth], 1)
    mean_o, mean_t, squares, product = functional.avg_pool2d(moments, SSIM_WINDOW, 1).chunk(4, 1)
    means_squared = mean_o * mean_o + mean_t * mean_t
    above = (2 * mean_o * mean_t + SSIM_C1) * (2 * (product - mean_o * mean_t) + SSIM_C2)
    return 1 - (above / ((means_squared + SSIM_C1) * (squares - means_squared + SSIM_C2))).mean()


def intensity_mask(image: Tensor, truth: Tensor) -> Tensor:
    """MT: the glare, scaled so that its peak is 1. A peak under 0.1 is mostly noise, and stays lower."""
    glare = (image - truth).relu()
    return glare / glare.amax((1, 2, 3), keepdim=True).clamp_min(0.1)


def attention_loss(masks: Tensor, intensity: Tensor, loss_weight: Tensor) -> Tensor:
    """Eq. 7: of N masks, the i-th weighs THETA ** (N - i)."""
    errors = (loss_weight * (masks - intensity).square()).mean((0, 2, 3))
    return (errors * THETA ** torch.arange(len(errors) - 1, -1, -1, device=errors.device)).sum()
