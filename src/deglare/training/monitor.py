"""TensorBoard curves and sample pictures."""

from pathlib import Path

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from deglare.data.pairs import Pairs
from deglare.networks.base import Network
from deglare.networks.predictor import Predictor


class Monitor:
    def __init__(self, logs: Path, samples: Pairs, first_step: int) -> None:
        # Steps that a killed run logged after its last checkpoint are done again, so hide them.
        self._writer = SummaryWriter(logs, purge_step=first_step + 1)
        self._samples = samples

    def log_step(self, step: int, losses: dict[str, Tensor], learning_rate: float) -> None:
        for name, loss in losses.items():
            self._writer.add_scalar(f"loss/{name}", loss.item(), step)
        self._writer.add_scalar("learning_rate", learning_rate, step)

    @torch.no_grad()
    def log_samples(self, step: int, network: Network, validation_psnr: float | None) -> None:
        """Score the sample pairs, and show a few: rows of input, result, truth and probability."""
        if validation_psnr is not None:
            self._writer.add_scalar("validation_psnr", validation_psnr, step)
        pairs = self._samples
        diffuse, probability, *_ = Predictor(network).eval()(pairs.image)
        network.train()
        for name, pictures in (("input", pairs.image), ("result", diffuse)):
            error = ((pictures - pairs.diffuse) * pairs.trust).square().mean((1, 2, 3)).clamp_min(1e-6)
            self._writer.add_scalar(f"sample_psnr/{name}", -10 * error.log10().mean().item(), step)
        rows = (pairs.image, diffuse, pairs.diffuse, probability.expand_as(diffuse))
        self._writer.add_image("samples", torch.cat([torch.cat(list(row[:8]), 2) for row in rows], 1), step)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
