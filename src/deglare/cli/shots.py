"""`deglare pairs`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from deglare.cli.console import progress_bar, say


def pairs(
    stacks: Annotated[
        list[Path],
        Argument(
            metavar="STACK", help="A folder of shots under a moving light, or one with parallel/ and cross/."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")],
    val: Annotated[
        list[Path] | None,
        Option(metavar="STACK", help="Keep this one aside in DIR/val. The others then go to DIR/train."),
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="STACK", help="The same for DIR/test.")] = None,
    quadruples: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Cut up to N crops with glare from each stack, in SHIQ's layout."),
    ] = None,
) -> None:
    """Make training pairs from light stacks or polarised shots."""
    from deglare.data.shots.dataset import write_pairs

    written = problems = 0
    with progress_bar() as bar:
        for problem in bar.track(
            write_pairs(stacks, val or [], test or [], output, quadruples), description="Pairs"
        ):
            if problem:
                say(f"error: {problem}")
            written, problems = written + (not problem), problems + bool(problem)
    say(f"{written} pairs in {output}" + (f"; {problems} shots or stacks left out" if problems else ""))
    if problems:
        raise Exit(1)
