"""Find and remove specular highlights in one image."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from deglare.errors import (
    DataError,
    DeglareError,
    ImageError,
    InputNotFoundError,
    MissingExtraError,
    ModelError,
    OptionError,
    OutputError,
    TrainingError,
)

if TYPE_CHECKING:
    from deglare.inference.remover import Remover, remove
    from deglare.inference.result import Result

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "DeglareError",
    "ImageError",
    "InputNotFoundError",
    "MissingExtraError",
    "ModelError",
    "OptionError",
    "OutputError",
    "Remover",
    "Result",
    "TrainingError",
    "remove",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Imported on first use, so that `deglare --help` does not wait for NumPy.
        if name in __all__:
            return getattr(import_module("deglare.inference.remover"), name)
        raise AttributeError(f"module 'deglare' has no attribute {name!r}")
