"""TensorBoard curves and sample pictures."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from deglare.data.pairs import Pairs
from deglare.networks.base import Network


class Report(NamedTuple):
    figures: dict[str, float]
    picture: Tensor | None = None
    """C x H x W in 0..1."""


@torch.no_grad()
def report_on(pairs: Pairs, network: Network) -> Report:
    """PSNR before and after, and rows of input, result, truth and probability."""
    pairs = pairs.with_channels(network.input_spec.channels)
    prediction = network(pairs.image, *([] if pairs.features is None else [pairs.features.float()]))
    diffuse, figures = torch.minimum(prediction.diffuse.clamp_min(0), pairs.image), {}
    for name, pictures in (("input", pairs.image), ("result", diffuse)):
        error = ((pictures - pairs.diffuse) * pairs.loss_weight).square().mean((1, 2, 3)).clamp_min(1e-5)
        figures[f"sample_psnr/{name}"] = -10 * error.log10().mean().item()
    rows = (pairs.image, diffuse, pairs.diffuse, prediction.mask_logit.sigmoid().expand_as(diffuse))
    return Report(figures, torch.cat([torch.cat(list(row[:8]), 2) for row in rows], 1))


class Monitor:
    def __init__(self, logs: Path, first_step: int) -> None:
        # Steps that a killed run logged after its last checkpoint are done again, so hide them.
        self._writer = SummaryWriter(logs, purge_step=first_step + 1)

    def log_step(self, step: int, losses: dict[str, Tensor], learning_rate: float) -> None:
        for name, loss in losses.items():
            self._writer.add_scalar(f"loss/{name}", loss.item(), step)
        self._writer.add_scalar("learning_rate", learning_rate, step)

    def log_report(self, step: int, report: Report) -> None:
        for name, figure in report.figures.items():
            self._writer.add_scalar(name, figure, step)
        if report.picture is not None:
            self._writer.add_image("samples", report.picture, step)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
