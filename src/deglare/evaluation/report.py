"""An evaluation as one HTML file that loads nothing."""

import base64
from html import escape
from pathlib import Path

import numpy as np

from deglare.data.samples import Layers
from deglare.evaluation.harm import as_image
from deglare.evaluation.methods import Answer
from deglare.evaluation.scoring import Score, load
from deglare.evaluation.table import Evaluation
from deglare.files import atomic_path
from deglare.media.picture import Planes
from deglare.media.pillow import encode

SHOWN = 4
THUMBNAIL = (320, 320)
HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>deglare evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem; color: #222 }
td, th { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ccc }
td:first-child, th:first-child { text-align: left }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
h3 { font-size: 1rem; margin-bottom: .3rem }
div { display: flex; flex-wrap: wrap; gap: .5rem }
figure { margin: 0; width: 200px; overflow-wrap: anywhere }
img { width: 100%; display: block }
</style>
<h1>deglare evaluation</h1>
"""


def write_report(evaluation: Evaluation, target: Path) -> None:
    headings, *cells = evaluation.table()
    parts = [HEAD, "<table>", _row("th", headings), *(_row("td", row) for row in cells), "</table>"]
    parts += ["<h2>Protocol</h2>", *(f"<p>{escape(line)}</p>" for line in evaluation.protocol)]
    count = len(evaluation.rows[0].scores)
    sections = [("Examples, evenly spaced", list(range(count))[:: -(-count // SHOWN)])]
    for row in evaluation.rows[1:]:
        worst = np.argsort([score.merit for score in row.scores])[:SHOWN].tolist()
        sections.append((f"Worst cases of {row.method.name}", worst))
    cases = {number: _case(evaluation, number) for number in {n for _, numbers in sections for n in numbers}}
    for title, numbers in sections:
        parts += [f"<h2>{escape(title)}</h2>", *(cases[number] for number in numbers)]
    with atomic_path(target) as partial:
        partial.write_text("\n".join(parts), "utf-8", "replace")


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _case(evaluation: Evaluation, number: int) -> str:
    """One picture under every method. It is worked out again, so that scoring keeps no pixels."""
    sample = evaluation.rows[0].scores[number].sample
    given = load(sample)
    figures = []
    for row in evaluation.rows:
        caption = row.method.name + _headline(row.scores[number])
        figures.append(_figure(caption, row.answer(sample, given), given.image))
    if isinstance(given, Layers):
        figures.append(_figure("truth", Answer(given.diffuse, given.mask), given.image))
    return f"<h3>{escape(sample.name)}</h3><div>{''.join(figures)}</div>"


def _headline(score: Score) -> str:
    if score.spots:
        return f": {score.spots.true_positives} removed, {score.spots.false_positives} harmed"
    if "changed" in score.figures:
        return f": {score.figures['changed']:.2f}% changed"
    return f": {score.figures['psnr']:.1f} dB" if score.figures else ""


def _figure(caption: str, answer: Answer, image: Planes) -> str:
    """The answer's picture, or else the input `image`, above any mask."""
    images = [_thumbnail("picture", image if answer.diffuse is None else answer.diffuse)]
    if answer.mask is not None:
        images.append(_thumbnail("mask", answer.mask[None].astype(np.float32)))
    return f"<figure>{''.join(images)}<figcaption>{escape(caption)}</figcaption></figure>"


def _thumbnail(kind: str, planes: Planes) -> str:
    image = as_image(planes)
    image.thumbnail(THUMBNAIL)
    content = base64.b64encode(encode(image, "JPEG", quality=90)).decode()
    return f'<img alt="{kind}" src="data:image/jpeg;base64,{content}">'
