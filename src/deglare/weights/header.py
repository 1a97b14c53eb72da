"""What every weights file says about itself, in safetensors and in ONNX metadata alike."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from deglare.errors import ModelError

FORMAT_VERSION = 1
METADATA_KEY = "deglare"


@dataclass(frozen=True)
class Needs:
    """What a network asks of its input."""

    channels: int
    """1 for gray, 3 for RGB."""
    size_multiple: int
    """Height and width are padded to a multiple of this."""
    tile: int
    """The longest side that it is given at once, context included."""
    context: int
    """How many pixels it must see around the part of a tile that is kept."""
    coarsest: int
    """The shortest long side to which a picture is shrunk in search of wide glare."""
    smallest: int = 1
    """Height and width are padded to at least this."""


@dataclass(frozen=True)
class Header:
    architecture: str
    config: dict[str, Any]
    """The arguments that build the network."""
    needs: Needs
    training: dict[str, Any]
    """The recipe that made the weights, and how many steps it has run."""

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str] | None, source: Path) -> Self:
        try:
            fields = json.loads((metadata or {})[METADATA_KEY])
            version = fields["format_version"]
            if version <= FORMAT_VERSION:
                return cls(
                    fields["architecture"], fields["config"], Needs(**fields["needs"]), fields["training"]
                )
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{source}: not a deglare model (it has no valid header)") from error
        raise ModelError(f"{source}: weights format {version} is newer than this release; upgrade deglare")
