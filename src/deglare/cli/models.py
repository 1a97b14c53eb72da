"""`deglare models` and `deglare export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deglare.cli.options import Overwrite, check_new_file
from deglare.extras import require_extra
from deglare.weights.catalog import SHIPPED, locate_weights


def models() -> None:
    """List the models that come with deglare."""
    for model in SHIPPED.values():
        print(f"{model.name}\n  {model.summary}\n  Recipe: {model.recipe}. Terms: {model.terms}")


def export(
    model: Annotated[
        str, Argument(help="A name from `deglare models`, a training run, or a .safetensors file.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx")],
    overwrite: Overwrite = False,
) -> None:
    """Write a model as ONNX, with free height and width. Needs the 'train' extra."""
    weights = locate_weights(model)
    check_new_file(output, ".onnx", overwrite)
    require_extra("train", "exporting")
    from deglare.networks.export import export_onnx

    export_onnx(weights, output)
