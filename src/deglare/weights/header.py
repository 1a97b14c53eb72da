"""What every weights file says about itself, in safetensors and in ONNX metadata alike."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from deglare.errors import ModelError

FORMAT_VERSION = 2
METADATA_KEY = "deglare"
UPSAMPLER_KEY = "deglare.upsampler"
"""In a guided model's graph: its last step once more, as a graph in base64, to run on tiles."""
VIEW_SIDE = 512
"""Pixels. A picture with a longer side is shrunk to this for the network."""


def view_size(height: int, width: int) -> tuple[int, int]:
    longest = max(height, width, VIEW_SIDE)
    return -(-height * VIEW_SIDE // longest), -(-width * VIEW_SIDE // longest)


@dataclass(frozen=True)
class InputSpec:
    """What a network asks of its input."""

    channels: int
    """1 for gray, 3 for RGB."""
    size_multiple: int
    """Height and width are padded to a multiple of this."""
    tile: int
    """The longest side that it is given at once, context included."""
    context: int
    """How many pixels it must see around the part of a tile that is kept."""
    smallest: int = 1
    """Height and width are padded to at least this."""
    guided: bool = False
    """It holds a detector, and takes a mask to force and the guide of a video's earlier frames."""


@dataclass(frozen=True)
class Header:
    architecture: str
    config: dict[str, Any]
    """The arguments that build the network."""
    input_spec: InputSpec
    training: dict[str, Any]
    """The recipe that made the weights, and how many steps it has run."""

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str] | None, source: Path) -> Self:
        try:
            fields = json.loads((metadata or {})[METADATA_KEY])
            version = fields["format_version"]
            if version == 1:
                _migrate_from_1(fields)
            if version <= FORMAT_VERSION:
                spec = InputSpec(**fields["input_spec"])
                return cls(fields["architecture"], fields["config"], spec, fields["training"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{source}: not a deglare model (it has no valid header)") from error
        raise ModelError(f"{source}: weights format {version} is newer than this release; upgrade deglare")


def _migrate_from_1(fields: dict[str, Any]) -> None:
    """In place. The tensors are the same in both formats."""
    fields["input_spec"] = {name: value for name, value in fields["needs"].items() if name != "coarsest"}
    if recipe := fields["training"].get("recipe"):
        recipe.pop("mix", None)
        recipe["frozen_norm_from"] = recipe.pop("settle_from", 1)
        objectives = {
            "fill-net": "FillObjective",
            "dino-fill-net": "FillObjective",
            "mspat": "MsPATObjective",
        }
        recipe["objective"]["kind"] = objectives.get(recipe["architecture"], "GanObjective")
        recipe["optimizer"]["kind"] = "Adam" if "betas" in recipe["optimizer"] else "MuonAndAdam"
