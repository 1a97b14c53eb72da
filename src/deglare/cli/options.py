"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deglare import device
from deglare.errors import OutputError

Device = Annotated[device.Device, Option(help="auto takes a GPU if one works.")]
Model = Annotated[str, Option(metavar="NAME|PATH", help="A name from `deglare models`, or a training run.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="How many cores to use. By default, all that are allowed.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]


def check_new_file(path: Path, suffix: str, overwrite: bool) -> None:
    if path.suffix.lower() != suffix:
        raise OutputError(f"{path}: must end in {suffix}")
    if path.exists() and not overwrite:
        raise OutputError(f"{path}: already exists; pass --overwrite to replace it")
