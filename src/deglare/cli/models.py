"""`deglare models` and `deglare export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deglare.cli.options import Overwrite, check_new_file
from deglare.extras import require_extra
from deglare.weights.catalog import SHIPPED, locate, locate_weights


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
    """Write a model as ONNX, with free height and width. Your own model needs the 'train' extra."""
    weights, files = locate_weights(model), locate(model)
    check_new_file(output, ".onnx", overwrite)
    if files.shipped and files.graph:
        from deglare.weights.graphs import lent_tensors, write_whole

        write_whole(files.graph, lent_tensors(*files.lenders()), output)
        return
    require_extra("train", "exporting your own model")
    from deglare.networks.export import export_onnx

    export_onnx(weights, output)
