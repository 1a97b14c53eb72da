"""Scoring methods over a data set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from deglare.data.layouts import DataSet
from deglare.data.samples import Sample
from deglare.evaluation import metrics
from deglare.evaluation.methods import UNCHANGED, Method
from deglare.evaluation.metrics import Confusion

COLUMNS = {
    "accuracy": ("Accuracy", ".4f"),
    "ber": ("BER", ".2f"),
    "f1": ("F1", ".3f"),
    "mse": ("MSE", ".6f"),
    "psnr": ("PSNR", ".2f"),
    "gain": ("Gain", "+.2f"),
    "ssim": ("SSIM", ".4f"),
}


@dataclass(frozen=True)
class Score:
    """One method on one picture. The removal scores are None without a diffuse truth."""

    sample: Sample
    confusion: Confusion
    removal: dict[str, float] | None

    @property
    def merit(self) -> float:
        return self.removal["gain"] if self.removal else self.confusion.accuracy


@dataclass(frozen=True)
class Row:
    method: Method
    scores: list[Score] = field(default_factory=list)

    def summary(self) -> dict[str, float | None]:
        pooled = sum((score.confusion for score in self.scores), Confusion())
        figures = dict.fromkeys(COLUMNS) | {"accuracy": pooled.accuracy, "ber": pooled.ber, "f1": pooled.f1}
        removals = [score.removal for score in self.scores if score.removal]
        return figures | {
            name: fmean(each[name] for each in removals) for name in (removals[0] if removals else ())
        }


@dataclass(frozen=True)
class Evaluation:
    protocol: list[str]
    rows: list[Row]
    """The unchanged input comes first."""

    def table(self) -> list[list[str]]:
        """Cells of text, the headings first."""
        cells = [["Method", *(title for title, _ in COLUMNS.values())]]
        for row in self.rows:
            figures = (
                ("-" if value is None else format(value, COLUMNS[name][1]))
                for name, value in row.summary().items()
            )
            cells.append([row.method.name, *figures])
        return cells

    def to_json(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "methods": [
                {
                    "name": row.method.name,
                    **row.summary(),
                    "images": [
                        {"name": s.sample.name, "f1": s.confusion.f1, **(s.removal or {})} for s in row.scores
                    ],
                }
                for row in self.rows
            ],
        }


def evaluate(samples: Iterable[Sample], methods: Sequence[Method]) -> list[Row]:
    rows = [Row(method) for method in (UNCHANGED, *methods)]
    for sample in samples:
        layers = sample.load()
        for row in rows:
            diffuse, mask = row.method.answer(sample, layers)
            removal = None
            if (truth := layers.diffuse) is not None:
                error = metrics.mse(diffuse, truth)
                psnr = metrics.psnr(error)
                gain = psnr - metrics.psnr(metrics.mse(layers.image, truth))
                removal = {"mse": error, "psnr": psnr, "gain": gain, "ssim": metrics.ssim(diffuse, truth)}
            row.scores.append(Score(sample, Confusion.of(mask, layers.mask), removal))
    return rows


def describe_protocol(dataset: DataSet, raw: bool) -> list[str]:
    masks = "the data set's own" if dataset.samples[0].mask else "derived from input minus diffuse"
    return [
        f"Data: {len(dataset.samples)} pictures in {dataset.folder} ({dataset.layout} layout), "
        "at their own size.",
        "Models: "
        + ("each network's raw output, rounded to 8 bits." if raw else "as `deglare remove` runs them."),
        f"Accuracy, BER (x100) and F1 are pooled over all pixels. The true masks are {masks}.",
        f"MSE (on 0..1), PSNR (dB, capped at {metrics.PSNR_CAP:.0f}) and SSIM (11 x 11 Gaussian window) "
        "take every colour channel, and are means over pictures. Gain is PSNR minus the input's.",
    ]
