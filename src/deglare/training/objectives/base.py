"""The contract between a method and the training loop."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from torch import Tensor, nn

from deglare.networks.base import Prediction

Batch = TypeVar("Batch")


class Objective(ABC, Generic[Batch]):
    """A frozen dataclass of a method's loss weights."""

    @abstractmethod
    def losses(self, prediction: Prediction, batch: Batch, critic: nn.Module, /) -> dict[str, Tensor]:
        """Named, weighted scalars. The loop logs each and minimises their sum."""

    def make_critic(self, channels: int) -> nn.Module:
        """The adversary. One without parameters, as here, is never trained."""
        return nn.Identity()

    def critic_loss(self, diffuse: Tensor, batch: Batch, critic: nn.Module, /) -> Tensor:
        """What the adversary minimises, given the network's `diffuse` pictures."""
        raise NotImplementedError
