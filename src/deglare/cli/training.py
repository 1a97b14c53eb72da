"""`deglare train`."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from deglare.cli.console import progress_bar, say
from deglare.cli.options import Device
from deglare.errors import OptionError
from deglare.extras import require_extra
from deglare.weights.catalog import locate_weights

if TYPE_CHECKING:
    from rich.progress import Progress

    from deglare.training.recipe import Recipe

Amount = Annotated[int | None, Option(help="Instead of the recipe's.")]


@dataclass
class Reporter:
    bar: "Progress"
    prefix: str
    steps: int = 0

    def started(self, description: str, done: int, steps: int) -> None:
        say(f"{self.prefix}training on {description}" + (f"; resuming after step {done}" if done else ""))
        self.steps = steps
        self.bar.add_task("Training", total=steps, completed=done)

    def advanced(self, done: int, loss: float, saved: bool) -> None:
        self.bar.update(self.bar.task_ids[0], completed=done, description=f"Loss {loss:.4f}")
        if saved and not sys.stderr.isatty():
            say(f"step {done} of {self.steps}, loss {loss:.4f}")


def train(
    recipe: Annotated[str, Argument(help="Such as fast, mspat, attention-gan or fine-tune.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="RUN", help="The run's folder. It resumes if it exists.")
    ],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="A data set, photos, or photos/ beside labels/ and pairs/.")
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A data set to mix into the synthesized pairs. Repeatable."),
    ] = None,
    validate: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the weights that score best on this data set.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="NAME|PATH", help="Start from this model's weights.")
    ] = None,
    stages: Annotated[
        Path | None, Option(metavar="DIR", help="Where the runs of earlier stages go. Default: RUN/stages.")
    ] = None,
    steps: Amount = None,
    epochs: Amount = None,
    batch_size: Amount = None,
    crop_size: Amount = None,
    learning_rate: Annotated[float | None, Option(help="Instead of the recipe's.")] = None,
    seed: Amount = None,
    device: Device = "auto",
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"], Option(help="auto is mixed bfloat16 on a GPU that has it.")
    ] = "auto",
    save_every: Annotated[int, Option(min=1, help="Steps between checkpoints.")] = 256,
) -> None:
    """Train a model. Needs the 'train' extra."""
    require_extra("train", "training")
    from deglare.networks.storage import load_network
    from deglare.training import loop
    from deglare.training.batches import Sources
    from deglare.training.recipes import find_recipe
    from deglare.training.run_folder import recipe_to_resume
    from deglare.training.stages import train_in_stages

    if steps is not None and epochs is not None:
        raise OptionError("give --steps or --epochs, not both")
    network, header = load_network(locate_weights(start)) if start else (None, None)
    changes: dict[str, Any] = {
        "batch_size": batch_size,
        "crop_size": crop_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    for unit, length in (("steps", steps), ("epochs", epochs)):
        if length is not None:
            changes |= {"unit": unit, "length": length}
    changes = {name: value for name, value in changes.items() if value is not None}
    chosen = replace(recipe_to_resume(output, recipe) or find_recipe(recipe, header), **changes)

    def run(recipe: "Recipe", folder: Path, parts: Mapping[str, Path]) -> None:
        is_last = folder == output
        with progress_bar() as bar:
            loop.train(
                recipe,
                folder,
                Sources(data, pairs or (), validate if is_last else None),
                Reporter(bar, "" if is_last else f"stage {recipe.name}: "),
                parts=parts,
                start=network if is_last else None,
                device=device,
                precision=precision,
                save_every=save_every,
                export=is_last,
            )

    train_in_stages(chosen, output, stages or output / "stages", changes, run)
