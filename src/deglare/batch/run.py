"""Carrying out planned jobs. One bad file never stops the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from deglare.batch.plan import Job
from deglare.errors import DeglareError
from deglare.inference.remover import Remover, check_shares
from deglare.inference.result import Result
from deglare.media.images import read_picture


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

    def __post_init__(self) -> None:
        check_shares(strength=self.strength, threshold=self.threshold)

    def __call__(self, job: Job) -> Outcome:
        if job.conflict:
            return Outcome(job.source, "failed", error=job.conflict)
        if not (job.outputs or self.measure):
            return Outcome(job.source, "kept")
        try:
            picture = read_picture(job.source)
            result = self.remover(picture, strength=self.strength, threshold=self.threshold, within=job.mask)
            for product, target in job.outputs:
                product.write(picture, result, target)
            figures = self.measure(result) if self.measure else {}
        except DeglareError as error:
            return Outcome(job.source, "failed", error=str(error))
        except MemoryError:
            return Outcome(job.source, "failed", error=f"{job.source}: not enough memory")
        return Outcome(
            job.source, "done" if job.outputs else "kept", bool(result.mask.any()), figures=figures
        )
