"""A training run on disk: its checkpoint, its weights and its logs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn
from torch.optim import Optimizer

from deglare.errors import TrainingError
from deglare.networks.base import Network
from deglare.networks.storage import describe, read_tensors, stored_weights, write_tensors
from deglare.training.recipe import Recipe
from deglare.weights.catalog import RUN_GRAPH, RUN_WEIGHTS

CHECKPOINT = "checkpoint.safetensors"


def recipe_to_resume(folder: Path, name: str) -> Recipe | None:
    """The recipe stored in `folder`, if it is the one asked for, so that an upgrade never strands a run."""
    if not (folder / CHECKPOINT).exists():
        return None
    stored = Recipe.from_json(read_tensors(folder / CHECKPOINT)[1].training["recipe"])
    # A fine-tuning run is named for the recipe of its model too, after a colon.
    return stored if stored.name.partition(":")[0] == name else None


def refuse_to_train_over(folder: Path) -> None:
    if not (folder / CHECKPOINT).exists() and any(
        (folder / name).exists() for name in (RUN_WEIGHTS, RUN_GRAPH)
    ):
        raise TrainingError(f"{folder}: holds a model but no checkpoint; train into another folder")


def is_finished(folder: Path) -> bool:
    if not (folder / RUN_WEIGHTS).exists():
        return False
    training = read_tensors(folder / RUN_WEIGHTS)[1].training
    return bool(training["step"] == training["recipe"]["length"])


@dataclass(frozen=True)
class RunFolder:
    path: Path
    recipe: Recipe
    setting: Mapping[str, object]
    """What else decides the result: the data and the number of processes."""
    network: Network
    critic: nn.Module
    optimizers: list[Optimizer]

    @property
    def checkpoint(self) -> Path:
        return self.path / CHECKPOINT

    @property
    def weights(self) -> Path:
        return self.path / RUN_WEIGHTS

    @property
    def graph(self) -> Path:
        return self.path / RUN_GRAPH

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def save(self, step: int, validation_psnr: float | None) -> None:
        """Store the state after `step` steps. The checkpoint is one file, so it is never half new.

        With a validation score, the weights file keeps the best step so far.
        """
        tensors = {
            f"{role}/{name}": tensor
            for role, module in self._modules().items()
            for name, tensor in module.state_dict().items()
        }
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{number}/{index}/{name}": value for name, value in state.items()}
        training = {"recipe": self.recipe.to_json(), **self.setting, "step": step}
        header = describe(self.network, training | {"validation_psnr": validation_psnr})
        write_tensors(self.checkpoint, tensors, header)
        if validation_psnr is not None and self.weights.exists():
            best = read_tensors(self.weights)[1].training.get("validation_psnr")
            if best is not None and best > validation_psnr:
                return
        write_tensors(self.weights, stored_weights(self.network), header)

    def restore(self) -> int:
        """Load the checkpoint, if there is one, and return how many steps it has done."""
        if not self.checkpoint.exists():
            return 0
        tensors, header = read_tensors(self.checkpoint)
        stored = header.training | Recipe.from_json(header.training["recipe"]).to_json()
        for name, value in {**self.recipe.to_json(), **self.setting}.items():
            if stored.get(name) != value:
                raise TrainingError(
                    f"{self.path}: this run has {name} {stored.get(name)}, not {value}; "
                    "resume it as it was started, or train into another folder"
                )
        for role, module in self._modules().items():
            module.load_state_dict(_below(f"{role}/", tensors))
        for number, optimizer in enumerate(self.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in _below(f"optimizer/{number}/", tensors).items():
                index, name = key.split("/")
                state.setdefault(int(index), {})[name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return int(header.training["step"])

    def _modules(self) -> dict[str, nn.Module]:
        return {"network": self.network, "critic": self.critic}


def _below(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
