"""The optimisers that a recipe can name."""

from dataclasses import dataclass

from torch import nn, optim

from deglare.training.muon import Muon


@dataclass(frozen=True)
class Adam:
    """As in both papers, at a constant learning rate."""

    betas: tuple[float, float]
    gradient_limit: float | None = None

    def build(self, network: nn.Module) -> list[optim.Optimizer]:
        return [optim.Adam(network.parameters(), betas=self.betas)]

    def rate_share(self, progress: float) -> float:
        return 1


@dataclass(frozen=True)
class MuonAndAdam:
    """Muon for the hidden kernels and Adam for the rest, for runs that must be short."""

    weight_decay: float = 0.05
    gradient_limit: float | None = 1

    def build(self, network: nn.Module) -> list[optim.Optimizer]:
        parameters = {
            name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad
        }
        hidden = {
            name: parameter
            for name, parameter in parameters.items()
            if name.endswith("weight")
            and parameter.ndim == 4
            and parameter.shape[1] > 1
            and "head" not in name
        }
        rest = [parameter for name, parameter in parameters.items() if name not in hidden]
        return [Muon(hidden.values(), self.weight_decay), optim.Adam(rest, betas=(0.9, 0.99))]

    def rate_share(self, progress: float) -> float:
        """A short warm-up, a plateau, then a straight fall to zero over the last 60% of the run."""
        return min(progress / 0.03, 1, (1 - progress) / 0.6)
