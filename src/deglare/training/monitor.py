"""TensorBoard curves and sample pictures."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor
from torch.utils.tensorboard import SummaryWriter


class Report(NamedTuple):
    figures: dict[str, float]
    picture: Tensor | None = None
    """C x H x W in 0..1."""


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
