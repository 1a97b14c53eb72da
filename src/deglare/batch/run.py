"""Carrying out planned jobs. One bad file never stops the rest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from deglare.batch.plan import Job
from deglare.errors import DeglareError
from deglare.extras import require_extra
from deglare.files import is_video
from deglare.inference.remover import Options, Remover, check_shares
from deglare.inference.result import Result
from deglare.media.images import read_picture
from deglare.media.white_level import check_white_level
from deglare.overlap import overlapped

AT_ONCE = 2
LARGE_BYTES = 200_000_000
"""Pictures above this take turns, since two might not fit in memory."""

Advance = Callable[[int, int | None], None]
"""Told of a video's frames done, and of their number if it is known."""


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "kept", "failed"]
    """`kept`: an earlier run made its outputs."""
    has_glare: bool = False
    error: str | None = None
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Worker:
    remover: Remover
    strength: float = 1
    threshold: float = 0.5
    measure: Callable[[Result], dict[str, Any]] | None = None
    """If given, every picture is measured, even one whose outputs are kept."""
    white_level: float | None = None
    """If given, it replaces every picture's own."""
    _one_large: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        check_shares(strength=self.strength, threshold=self.threshold)
        check_white_level(self.white_level)

    def run(self, jobs: Sequence[Job], advance: Advance = lambda done, total: None) -> Iterator[Outcome]:
        """The outcomes, in order. One picture's decoding and encoding overlap with another's inference."""
        for are_videos, group in groupby(jobs, lambda job: is_video(job.source)):
            # A video takes minutes, and only on this thread can Ctrl-C stop it.
            at_once = 0 if are_videos or len(jobs) == 1 else AT_ONCE
            yield from overlapped(lambda job: self._attempt(job, advance), group, at_once)

    def _attempt(self, job: Job, advance: Advance) -> Outcome:
        if job.conflict:
            return Outcome(job.source, "failed", error=job.conflict)
        if not (job.outputs or self.measure):
            return Outcome(job.source, "kept")
        try:
            has_glare, figures = self._video(job, advance) if is_video(job.source) else self._picture(job)
        except DeglareError as error:
            return Outcome(job.source, "failed", error=str(error))
        except MemoryError:
            return Outcome(job.source, "failed", error=f"{job.source}: not enough memory")
        return Outcome(job.source, "done" if job.outputs else "kept", has_glare, figures=figures)

    def _picture(self, job: Job) -> tuple[bool, dict[str, Any]]:
        picture = read_picture(job.source)
        picture = replace(picture, white_level=self.white_level or picture.white_level)
        with self._one_large if picture.pixels.nbytes > LARGE_BYTES else nullcontext():
            result = self.remover(picture, **self._options(job))
            for product, target in job.outputs:
                product.write(picture, result, target)
            return result.has_glare, self.measure(result) if self.measure else {}

    def _video(self, job: Job, advance: Advance) -> tuple[bool, dict[str, Any]]:
        require_extra("video", f"{job.source}: video")
        from deglare.batch.videos import process_video

        remove = partial(self.remover.stream, ahead=AT_ONCE, **self._options(job))
        return process_video(job, remove, self.measure, advance)

    def _options(self, job: Job) -> Options:
        return Options(strength=self.strength, threshold=self.threshold, within=job.within, force=job.force)
