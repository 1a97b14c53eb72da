"""A recipe: everything that decides what a training run produces."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from deglare.errors import OptionError
from deglare.training.objectives.base import Objective
from deglare.training.objectives.detection import DetectionObjective
from deglare.training.objectives.fill import FillObjective
from deglare.training.objectives.gan import GanObjective
from deglare.training.objectives.mspat import MsPATObjective
from deglare.training.optimizers import Adam, MuonAndAdam

PARTS: dict[str, type] = {
    part.__name__: part
    for part in (DetectionObjective, FillObjective, GanObjective, MsPATObjective, Adam, MuonAndAdam)
}


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: str
    objective: Objective[Any]
    optimizer: Adam | MuonAndAdam
    learning_rate: float
    length: int
    batch_size: int
    """Crops in one step of each process."""
    crop_size: int
    unit: Literal["steps", "epochs"] = "steps"
    """What `length` counts."""
    mirror: bool = True
    """Whether a data set's pairs are flipped left to right at random."""
    vary: bool = False
    """Whether they are also turned, and shown with other exposures and strengths of glare."""
    synthesizes: bool = False
    """Whether it can do without a data set of pairs."""
    guides: bool = False
    """Whether synthesized pairs come with a guide, and are joined by crops of labelled photos."""
    reuse: int = 4
    """How often each synthesized pair is shown, turned or mirrored. This saves time on a CPU."""
    pool: int = 32
    """How many batches are synthesized at once. A network leans towards a small pool's pictures."""
    frozen_norm_from: float = 1
    """The share of the run after which batch norm is frozen, to train as it will be used."""
    mines: bool = False
    """Whether a detector sees more often the pictures that it gets wrong at the start."""
    stages: dict[str, str] = field(default_factory=dict)
    """The recipes that run first, by the part of the network that each gives ("" for all) or `teacher`."""
    seed: int = 0
    config: dict[str, Any] = field(default_factory=dict)
    """Arguments for the network."""

    def __post_init__(self) -> None:
        amounts = {self.unit: self.length, "batch size": self.batch_size, "learning rate": self.learning_rate}
        for name, amount in amounts.items():
            if not amount > 0:
                raise OptionError(f"{name} must be above 0, not {amount}")
        if not 0 <= self.seed < 2**63:
            raise OptionError(f"seed must be from 0 to 2^63, not {self.seed}")

    def to_json(self) -> dict[str, Any]:
        """The recipe as it reads back from a file."""
        fields: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        for name in ("objective", "optimizer"):
            fields[name]["kind"] = type(getattr(self, name)).__name__
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """The recipe as a run recorded it, whatever has become of that recipe since."""
        parts = {name: dict(fields[name]) for name in ("objective", "optimizer")}
        return cls(**fields | {name: PARTS[part.pop("kind")](**part) for name, part in parts.items()})
