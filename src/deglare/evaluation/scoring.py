"""Scoring methods over a data set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from deglare.data.samples import Input, Layers, Sample
from deglare.errors import DataError
from deglare.evaluation import harm, metrics
from deglare.evaluation.methods import UNCHANGED, Answer, Method
from deglare.evaluation.metrics import Confusion
from deglare.evaluation.truth import Truth
from deglare.media.picture import Planes


@dataclass(frozen=True)
class Score:
    """One method on one picture. What the truth or the method cannot tell is None, or missing."""

    sample: Sample
    pixels: Confusion | None
    spots: Confusion | None
    figures: dict[str, float]

    @property
    def merit(self) -> float:
        """Orders one method's pictures, the worst first."""
        if "gain" in self.figures:
            return self.figures["gain"]
        if "changed" in self.figures:
            return -self.figures["changed"]
        if self.pixels:
            return self.pixels.accuracy
        # Any harm is worse than glare that was left.
        return -self.spots.false_positives - (1 - self.spots.accuracy) / 2 if self.spots else 0


@dataclass(frozen=True)
class Row:
    method: Method
    masks: Literal["own", "derived"] | None
    """Where the masks that are scored come from, if any are."""
    scores: list[Score] = field(default_factory=list)

    def answer(self, sample: Sample, given: Input) -> Answer:
        diffuse, mask = self.method.answer(sample, given)
        if self.masks == "derived" and diffuse is not None:
            mask = given.mask_from(diffuse)
        return Answer(diffuse, mask)

    def summary(self) -> dict[str, float | None]:
        scores = self.scores
        figures: dict[str, float | None] = {
            name: fmean(score.figures[name] for score in scores) for name in scores[0].figures
        }
        if "changed" in figures:
            figures["worst"] = max(score.figures["changed"] for score in scores)
        return figures | pooled([score.pixels for score in scores], [score.spots for score in scores])


def pooled(pixels: Sequence[Confusion | None], spots: Sequence[Confusion | None]) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    if any(pixels):
        total = sum(filter(None, pixels), Confusion())
        figures |= {"accuracy": total.accuracy, "ber": total.ber, "f1": total.f1}
    if any(spots):
        total = sum(filter(None, spots), Confusion())
        figures |= {"removed": total.recall_percent, "harmed": total.false_alarm_percent}
    return figures


def load(sample: Sample) -> Input:
    return sample.load() if sample.has_truth else sample.load_input()


def evaluate(samples: Iterable[Sample], methods: Sequence[Method], truth: Truth) -> list[Row]:
    """A row for the unchanged input, then one for each method. `samples` are those of `truth`."""
    rows = _rows([UNCHANGED, *methods], truth)
    for sample in samples:
        given, spots = load(sample), truth.spots.get(sample.name)
        before = harm.spot_whiteness(given.image, spots, sample.input) if spots else 0
        for row in rows:
            diffuse, mask = row.answer(sample, given)
            pixels = outcomes = None
            if isinstance(given, Layers) and mask is not None:
                pixels = Confusion.of(mask, given.mask)
            if spots and diffuse is not None:
                outcomes = harm.spot_outcomes(
                    spots, before - harm.spot_whiteness(diffuse, spots, sample.input)
                )
            figures = {} if diffuse is None else _picture_figures(diffuse, given, truth.is_glare_free)
            row.scores.append(Score(sample, pixels, outcomes, figures))
    return rows


def _rows(methods: Sequence[Method], truth: Truth) -> list[Row]:
    if not truth.has_layers:
        for method in methods:
            if not method.has_pictures:
                raise DataError(f"{method.name}: holds only masks, and harm is measured on pictures")
        return [Row(method, None) for method in methods]
    # A derived mask and a network's own can score far apart, so all are derived if one must be.
    deriving = not all(method.has_masks for method in methods)
    return [Row(method, "derived" if deriving and method.has_pictures else "own") for method in methods]


def _picture_figures(diffuse: Planes, given: Input, is_glare_free: bool) -> dict[str, float]:
    if is_glare_free:
        psnr = metrics.psnr(metrics.mse(diffuse, given.image))
        return {"psnr": psnr, "changed": harm.changed_percent(diffuse, given.image)}
    if not isinstance(given, Layers) or given.diffuse is None:
        return {}
    error = metrics.mse(diffuse, given.diffuse)
    psnr = metrics.psnr(error)
    gain = psnr - metrics.psnr(metrics.mse(given.image, given.diffuse))
    return {"mse": error, "psnr": psnr, "gain": gain, "ssim": metrics.ssim(diffuse, given.diffuse)}
