"""`deglare remove` and `deglare detect`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from deglare.batch.unsupported import count_unsupported
from deglare.cli.console import progress_bar, say
from deglare.cli.options import Device, Model, Overwrite, Threads
from deglare.errors import OptionError
from deglare.extras import has_extra
from deglare.files import is_video, walk_images

if TYPE_CHECKING:
    from deglare.batch.plan import Existing, Job
    from deglare.batch.run import Outcome, Worker

Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Image or video files, or folders to search.")]
# Outputs are strings because Path would drop the final slash that marks a folder.
Output = Annotated[
    str, Option("--output", "-o", metavar="OUT", help="A folder or, with one input file, a file name.")
]
Threshold = Annotated[float, Option(help="The probability above which a pixel is in the mask.")]
Dilate = Annotated[int, Option(help="Grow masks by this many pixels.")]
Soft = Annotated[bool, Option("--soft", help="Write the probability as the mask, in 0..255.")]
Thorough = Annotated[
    bool, Option("--thorough", help="Also look closer at each part of a large picture. Slower.")
]
WhiteLevel = Annotated[
    float | None,
    Option(
        metavar="N", help="The sample value of white in pictures, such as 4095. By default it is worked out."
    ),
]
Resume = Annotated[bool, Option("--resume", help="Keep outputs that exist, and make the rest.")]


def remove(
    inputs: Inputs,
    output: Output,
    masks: Annotated[str | None, Option(metavar="DIR", help="Also write the highlight masks.")] = None,
    specular: Annotated[str | None, Option(metavar="DIR", help="Also write the specular layers.")] = None,
    clipped: Annotated[
        str | None, Option(metavar="DIR", help="Also write masks of saturated pixels.")
    ] = None,
    guessed: Annotated[
        str | None, Option(metavar="DIR", help="Also write masks of the pixels that were filled in.")
    ] = None,
    strength: Annotated[float, Option(help="The share of the glare to remove, from 0 to 1.")] = 1,
    within: Annotated[
        Path | None,
        Option(metavar="MASK|DIR", help="Your own mask: pixels where it is black stay untouched."),
    ] = None,
    force: Annotated[
        Path | None,
        Option(metavar="MASK|DIR", help="A rough mask of glare to remove, whatever the detector says."),
    ] = None,
    threshold: Threshold = 0.5,
    dilate: Dilate = 0,
    soft: Soft = False,
    white_level: WhiteLevel = None,
    model: Model = "fast",
    device: Device = "auto",
    threads: Threads = None,
    thorough: Thorough = False,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Remove glare from images and videos."""
    _limit_libraries(threads)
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
        wanted.append(products.flags(clipped, "clipped"))
    if guessed is not None:
        wanted.append(products.flags(guessed, "guessed"))
    worker = Worker(
        partial(Remover, model, device, thorough), threads, strength, threshold, white_level=white_level
    )
    unsupported, videos = _unsupported(inputs), _seek_videos(inputs)
    _finish(
        _run(worker, plan(inputs, wanted, _existing(overwrite, resume), within, force, videos=videos)),
        unsupported,
    )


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
    white_level: WhiteLevel = None,
    model: Model = "fast",
    device: Device = "auto",
    threads: Threads = None,
    thorough: Thorough = False,
    overwrite: Overwrite = False,
    resume: Resume = False,
) -> None:
    """Write masks of the glare in images and videos."""
    _limit_libraries(threads)
    from deglare.batch import products
    from deglare.batch.figures import measure
    from deglare.batch.plan import plan
    from deglare.batch.run import Worker
    from deglare.inference.remover import Remover

    if consumer and any(is_video(path) and not path.is_dir() for path in inputs):
        raise OptionError(f"{consumer} reads pictures, so extract the video's frames first")
    style = products.MaskStyle(dilate, soft, consumer)
    wanted = [products.masks(output, style)]
    if overlays is not None:
        wanted.append(products.overlays(overlays, style))
    if heatmaps is not None:
        wanted.append(products.heatmaps(heatmaps, lambda picture: worker.remover.inspect(picture)))
    worker = Worker(
        partial(Remover, model, device, thorough),
        threads,
        strength=0,
        threshold=threshold,
        measure=(lambda result: measure(style.hard_mask(result), result.clipped)) if as_json else None,
        white_level=white_level,
    )
    unsupported = _unsupported(inputs)
    videos = not consumer and _seek_videos(inputs)
    outcomes = _run(worker, plan(inputs, wanted, _existing(overwrite, resume), videos=videos))
    if as_json:
        images = [{"input": str(each.source), "error": each.error, **each.figures} for each in outcomes]
        print(json.dumps({"images": images}))
    _finish(outcomes, unsupported)


def _limit_libraries(threads: int | None) -> None:
    """Each reads its variable as it loads."""
    # NumPy's matrix library is hardly used, but its threads would spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if threads:
        os.environ["VIPS_CONCURRENCY"] = os.environ["OPENCV_FOR_THREADS_NUM"] = str(threads)


def _seek_videos(inputs: list[Path]) -> bool:
    if has_extra("video"):
        return True
    if any(
        is_video(path)
        for folder in inputs
        if folder.is_dir()
        for path in walk_images(folder, videos=True, unreadable=lambda *_: None)
    ):
        say("note: videos are passed over without the 'video' extra")
    return False


def _unsupported(inputs: list[Path]) -> int:
    counts = count_unsupported(inputs)
    if counts:
        names = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        say(f"note: files in unsupported formats are passed over: {names}")
    return counts.total()


def _existing(overwrite: bool, resume: bool) -> "Existing":
    if overwrite and resume:
        raise OptionError("give --overwrite or --resume, not both")
    return "overwrite" if overwrite else "resume" if resume else "refuse"


def _run(worker: "Worker", jobs: "list[Job]") -> "list[Outcome]":
    outcomes = []
    # A bar that is not shown would still take time to import.
    has_bar = sys.stderr.isatty() and (len(jobs) > 1 or is_video(jobs[0].source))
    with closing(_with_progress(worker, jobs) if has_bar else worker.run(jobs)) as running:
        for outcome in running:
            outcomes.append(outcome)
            if outcome.error:
                say(f"error: {outcome.error}")
    return outcomes


def _with_progress(worker: "Worker", jobs: "list[Job]") -> "Generator[Outcome, None, None]":
    with progress_bar() as bar:
        frames = bar.add_task("Frames", visible=False)

        def advance(done: int, total: int | None) -> None:
            bar.update(frames, completed=done, total=total, visible=True)

        yield from bar.track(worker.run(jobs, advance), len(jobs), description="Files")


def _finish(outcomes: "list[Outcome]", unsupported: int) -> None:
    counts = Counter(outcome.status for outcome in outcomes)
    if len(outcomes) + unsupported > 1:
        glaring = sum(outcome.has_glare for outcome in outcomes if outcome.status == "done")
        say(
            f"{counts['done']} done ({glaring} with glare), {counts['kept']} kept, {counts['failed']} failed"
            + (f", {unsupported} unsupported" if unsupported else "")
        )
    elif counts["done"] and not outcomes[0].has_glare:
        say(f"{outcomes[0].source}: no glare found")
    if counts["failed"]:
        raise Exit(1)
