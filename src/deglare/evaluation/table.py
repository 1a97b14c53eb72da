"""An evaluation as cells of text, and as JSON."""

from dataclasses import dataclass
from typing import Any

from deglare.evaluation.scoring import Row, pooled

COLUMNS = {
    "masks": ("Masks", ""),
    "accuracy": ("Accuracy", ".4f"),
    "ber": ("BER", ".2f"),
    "f1": ("F1", ".3f"),
    "mse": ("MSE", ".6f"),
    "psnr": ("PSNR", ".2f"),
    "gain": ("Gain", "+.2f"),
    "ssim": ("SSIM", ".4f"),
    "removed": ("Removed%", ".1f"),
    "harmed": ("Harmed%", ".1f"),
    "changed": ("Changed%", ".3f"),
    "worst": ("Worst%", ".3f"),
}


@dataclass(frozen=True)
class Evaluation:
    protocol: list[str]
    rows: list[Row]
    """The unchanged input comes first."""

    def table(self) -> list[list[str]]:
        """Cells of text, the headings first. Columns that this data cannot fill are left out."""
        figures = [_figures(row) for row in self.rows]
        shown = [name for name in COLUMNS if any(each[name] is not None for each in figures)]
        cells = [["Method", *(COLUMNS[name][0] for name in shown)]]
        for row, each in zip(self.rows, figures, strict=True):
            texts = ("-" if each[name] is None else format(each[name], COLUMNS[name][1]) for name in shown)
            cells.append([row.method.name, *texts])
        return cells

    def to_json(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "methods": [
                {
                    "name": row.method.name,
                    **_figures(row),
                    "images": [
                        {"name": score.sample.name, **pooled([score.pixels], [score.spots]), **score.figures}
                        for score in row.scores
                    ],
                }
                for row in self.rows
            ],
        }


def _figures(row: Row) -> dict[str, Any]:
    return dict.fromkeys(COLUMNS) | {"masks": row.masks} | row.summary()
