"""The `deglare` command. Heavy packages are imported inside each command, so that help appears at once."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import deglare
from deglare.cli import evaluation, models, pictures, rendering, serving, shots, training
from deglare.cli.console import say, saying_warnings

app = typer.Typer(
    help="Find and remove specular highlights (glare).",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    pictures.remove,
    pictures.detect,
    serving.serve,
    evaluation.evaluate,
    models.models,
    shots.pairs,
    training.train,
    models.export,
):
    app.command()(command)
app.add_typer(rendering.app, name="render")


def _show_version(asked: bool) -> None:
    if asked:
        print(deglare.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing makes many objects and no garbage, so collecting them only slows the start and the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        with saying_warnings():
            app(prog_name="deglare")
    except deglare.DeglareError as error:
        say(f"error: {error}")
        sys.exit(1)
