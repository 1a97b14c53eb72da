"""Carrying out planned jobs. One bad file never stops the rest."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
from deglare.media.picture import Picture
from deglare.media.white_level import check_white_level
from deglare.overlap import shared_out, thread_count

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


@dataclass
class Worker:
    load: Callable[..., Remover]
    """Takes `threads`. It is called as the first picture decodes."""
    threads: int | None = None
    strength: float = 1
    threshold: float = 0.5
    measure: Callable[[Result], dict[str, Any]] | None = None
    """If given, every picture is measured, even one whose outputs are kept."""
    white_level: float | None = None
    """If given, it replaces every picture's own."""
    remover: Remover = field(init=False)
    _one_large: Lock = field(default_factory=Lock)
    _read_early: dict[Job, Future[Picture]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_shares(strength=self.strength, threshold=self.threshold)
        check_white_level(self.white_level)

    def run(
        self, jobs: Sequence[Job], advance: Advance = lambda done, total: None
    ) -> Generator[Outcome, None, None]:
        """The outcomes, in order. One picture's decoding and encoding overlap with another's inference."""
        cores, first = thread_count(self.threads), jobs[0]
        at_once = min(AT_ONCE, cores, len(jobs))
        has_videos = any(is_video(job.source) for job in jobs)
        with ThreadPoolExecutor(1) as reader:
            if cores > 1 and first.outputs and not (first.conflict or is_video(first.source)):
                self._read_early[first] = reader.submit(read_picture, first.source)
            self.remover = self.load(threads=cores if has_videos else cores // at_once)
        for are_videos, group in groupby(jobs, lambda job: is_video(job.source)):
            # A video takes minutes, and only on this thread can Ctrl-C stop it.
            yield from shared_out(
                lambda job: self._attempt(job, advance), group, 1 if are_videos else at_once
            )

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
        picture = self._read_early.pop(job).result() if job in self._read_early else read_picture(job.source)
        picture = replace(picture, white_level=self.white_level or picture.white_level)
        with self._one_large if picture.pixels.nbytes > LARGE_BYTES else nullcontext():
            result = self.remover(picture, **self._options(job))
            for product, target in job.outputs:
                product.write(picture, result, target)
            return result.has_glare, self.measure(result) if self.measure else {}

    def _video(self, job: Job, advance: Advance) -> tuple[bool, dict[str, Any]]:
        require_extra("video", f"{job.source}: video")
        from deglare.batch.videos import process_video

        ahead = AT_ONCE if thread_count(self.threads) > 1 else 0
        remove = partial(self.remover.stream, ahead=ahead, **self._options(job))
        return process_video(job, remove, self.measure, advance, self.threads)

    def _options(self, job: Job) -> Options:
        return Options(strength=self.strength, threshold=self.threshold, within=job.within, force=job.force)
