"""How an evaluation's figures were made, in words."""

from collections.abc import Iterator, Sequence

from deglare.evaluation import harm, metrics
from deglare.evaluation.scoring import Row
from deglare.evaluation.truth import Truth


def describe_protocol(truth: Truth, rows: Sequence[Row], raw: bool) -> list[str]:
    dataset = truth.dataset
    lines = [
        f"Data: {len(dataset.samples)} pictures in {dataset.folder} ({dataset.layout} layout), "
        "at their own size.",
        "Models: "
        + ("each network's raw output, rounded to 8 bits." if raw else "as `deglare remove` runs them."),
    ]
    if truth.has_layers:
        lines += _masks(truth, rows)
    if dataset.samples[0].diffuse:
        lines.append(
            f"MSE (on 0..1), PSNR (dB, capped at {metrics.PSNR_CAP:.0f}) and SSIM (11 x 11 Gaussian window) "
            "take every colour channel, and are means over pictures. Gain is PSNR minus the input's."
        )
    if labels := [spot.is_glare for spots in truth.spots.values() for spot in spots]:
        lines.append(
            f"Removed: of {sum(labels)} glare spots, those that lost {harm.REMOVED_SHARE:.0%} of their "
            f"height. Harmed: of {labels.count(False)} other bright spots, those that lost "
            f"{harm.HARMED_SHARE:.0%} and {harm.HARMED_LEVELS} levels."
        )
    if truth.is_glare_free:
        lines.append(
            "These pictures are taken to have no glare, so any change is harm. Changed: the pixels that "
            f"moved by over {harm.VISIBLE_LEVELS} levels, as a mean over pictures and in the worst one. "
            f"PSNR is against the input, capped at {metrics.PSNR_CAP:.0f} dB."
        )
    return lines


def _masks(truth: Truth, rows: Sequence[Row]) -> Iterator[str]:
    masks = "the data set's own" if truth.dataset.samples[0].mask else "derived from input minus diffuse"
    yield f"Accuracy, BER (x100) and F1 are pooled over all pixels. The true masks are {masks}."
    if lacking := [row.method.name for row in rows if not row.method.has_masks]:
        yield (
            f"There are no masks in {', '.join(lacking)}, so every method's masks are derived from input "
            "minus its pictures, if it has any. Do not compare derived masks with a method's own."
        )
    if bare := [row.method.name for row in rows if not row.method.has_pictures]:
        yield f"There are only masks in {', '.join(bare)}, so only detection is scored there."
