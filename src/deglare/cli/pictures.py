"""`deglare remove` and `deglare detect`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from deglare.cli.console import progress_bar, say
from deglare.cli.options import Device, Overwrite
from deglare.errors import OptionError

if TYPE_CHECKING:
    from deglare.batch.plan import Existing, Job
    from deglare.batch.run import Outcome, Worker

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Image files, or folders to search.")]
# Outputs are strings because Path would drop the final slash that marks a folder.
Output = Annotated[
    str, Option("--output", "-o", metavar="OUT", help="A folder or, with one input file, a file name.")
]
Model = Annotated[str, Option(metavar="NAME|PATH", help="A name from `deglare models`, or a training run.")]
Threshold = Annotated[float, Option(help="The probability above which a pixel is in the mask.")]
Dilate = Annotated[int, Option(help="Grow masks by this many pixels.")]
Soft = Annotated[bool, Option("--soft", help="Write the probability as the mask, in 0..255.")]
Resume = Annotated[bool, Option("--resume", help="Keep outputs that exist, and make the rest.")]


def remove(
    inputs: Inputs,
    output: Output,
    masks: Annotated[str | None, Option(metavar="DIR", help="Also write the highlight masks.")] = None,
    specular: Annotated[str | None, Option(metavar="DIR", help="Also write the specular layers.")] = None,
    clipped: Annotated[
        str | None, Option(metavar="DIR", help="Also write masks of saturated pixels.")
    ] = None,
    strength: Annotated[float, Option(help="The share of the glare to remove, from 0 to 1.")] = 1,
    within: Annotated[
        Path | None,
        Option(metavar="MASK|DIR", help="Your own mask: pixels where it is black stay untouched."),
    ] = None,
    threshold: Threshold = 0.5,
    dilate: Dilate = 0,
    soft: Soft = False,
    model: Model = "fast",
    device: Device = "auto",
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Remove glare from images."""
    from deglare.batch import products
    from deglare.batch.plan import plan
    from deglare.batch.run import Worker
    from deglare.inference.remover import Remover

    style = products.MaskStyle(dilate, soft)
    wanted = [products.diffuse_pictures(output)]
    if masks is not None:
        wanted.append(products.masks(masks, style))
    if specular is not None:
        wanted.append(products.specular_layers(specular))
    if clipped is not None:
        wanted.append(products.clipped_masks(clipped))
    worker = Worker(Remover(model, device), strength, threshold)
    _finish(_run(worker, plan(inputs, wanted, _existing(overwrite, resume), within)))


def detect(
    inputs: Inputs,
    output: Output,
    consumer: Annotated[
        Literal["colmap", "meshroom"] | None,
        Option("--for", help="Name the masks as this program wants them: 0 on glare, 255 elsewhere."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print each image's glare and regions as JSON.")] = False,
    overlays: Annotated[
        str | None, Option(metavar="DIR", help="Also write pictures with the glare marked.")
    ] = None,
    heatmaps: Annotated[
        str | None, Option(metavar="DIR", help="Also write the network's attention, one panel a recursion.")
    ] = None,
    threshold: Threshold = 0.5,
    dilate: Dilate = 0,
    soft: Soft = False,
    model: Model = "fast",
    device: Device = "auto",
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Write masks of the glare in images."""
    from deglare.batch import products
    from deglare.batch.figures import measure
    from deglare.batch.plan import plan
    from deglare.batch.run import Worker
    from deglare.inference.remover import Remover

    style = products.MaskStyle(dilate, soft, consumer)
    wanted = [products.masks(output, style)]
    if overlays is not None:
        wanted.append(products.overlays(overlays, style))
    remover = Remover(model, device)
    if heatmaps is not None:
        wanted.append(products.heatmaps(heatmaps, remover))
    worker = Worker(
        remover,
        strength=0,
        threshold=threshold,
        measure=(lambda result: measure(style.hard_mask(result), result.clipped)) if as_json else None,
    )
    outcomes = _run(worker, plan(inputs, wanted, _existing(overwrite, resume)))
    if as_json:
        images = [{"input": str(each.source), "error": each.error, **each.figures} for each in outcomes]
        print(json.dumps({"images": images}))
    _finish(outcomes)


def _existing(overwrite: bool, resume: bool) -> "Existing":
    if overwrite and resume:
        raise OptionError("give --overwrite or --resume, not both")
    return "overwrite" if overwrite else "resume" if resume else "refuse"


def _run(worker: "Worker", jobs: "list[Job]") -> "list[Outcome]":
    outcomes = []
    with progress_bar(shown=len(jobs) > 1) as bar:
        for job in bar.track(jobs, description="Images"):
            outcomes.append(worker(job))
            if error := outcomes[-1].error:
                say(f"error: {error}")
    return outcomes


def _finish(outcomes: "list[Outcome]") -> None:
    counts = Counter(outcome.status for outcome in outcomes)
    if len(outcomes) > 1:
        glaring = sum(outcome.has_glare for outcome in outcomes if outcome.status == "done")
        say(f"{counts['done']} done ({glaring} with glare), {counts['kept']} kept, {counts['failed']} failed")
    elif counts["done"] and not outcomes[0].has_glare:
        say(f"{outcomes[0].source}: no glare found")
    if counts["failed"]:
        raise Exit(1)
