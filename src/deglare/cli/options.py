"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deglare import device
from deglare.errors import OutputError

Device = Annotated[device.Device, Option(help="cuda needs the 'train' extra.")]
Model = Annotated[str, Option(metavar="NAME|PATH", help="A name from `deglare models`, or a training run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]


def check_new_file(path: Path, suffix: str, overwrite: bool) -> None:
    if path.suffix.lower() != suffix:
        raise OutputError(f"{path}: must end in {suffix}")
    if path.exists() and not overwrite:
        raise OutputError(f"{path}: already exists; pass --overwrite to replace it")
