"""Train and score every variant in a paper's table, and judge its claims. Needs the 'train' extra.

Give the same command again to resume. The tables go to stdout, and with each run's scores into OUTPUT.
"""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

from claims import Claim, Runs, judge
from tabulating import markdown_table

from deglare import DataError, DeglareError, Remover
from deglare.cli.console import progress_bar, say
from deglare.cli.training import Reporter
from deglare.data.layouts import open_dataset
from deglare.evaluation.methods import UNCHANGED, model_method
from deglare.evaluation.scoring import evaluate
from deglare.evaluation.table import COLUMNS
from deglare.evaluation.truth import Truth
from deglare.training import loop
from deglare.training.batches import Sources
from deglare.training.recipe import Recipe
from deglare.training.recipes import KARACAN_TABLE_4, RECIPES, XU_TABLE_1
from deglare.training.run_folder import refuse_to_train_over

FEWEST_STEPS = 3000
"""With fewer, the variants differ by how fast they start, not by what they can learn."""


@dataclass(frozen=True)
class Paper:
    recipes: Sequence[Recipe]
    """The full method comes first."""
    metrics: Sequence[str]
    claims: Sequence[Claim]


MSPAT, *SCALES = (recipe.name for recipe in KARACAN_TABLE_4)
GAN = XU_TABLE_1[0].name
PAPERS = {
    "karacan": Paper(
        KARACAN_TABLE_4,
        ("accuracy", "ber", "mse", "ssim", "psnr", "gain"),
        [
            *(Claim(metric, [MSPAT], SCALES) for metric in ("psnr", "mse", "accuracy")),
            Claim("ssim", ["mspat-56"], [MSPAT]),
            Claim("ber", ["mspat-7"], [MSPAT, *SCALES[:-1]]),
            Claim("accuracy", [MSPAT, *SCALES[:-1]], ["mspat-7"]),
        ],
    ),
    "xu": Paper(
        XU_TABLE_1,
        ("ssim", "psnr", "mse", "gain"),
        [
            Claim(metric, [better], worse)
            for better, worse in (
                (GAN, [f"{GAN}-patch"]),
                (GAN, [f"{GAN}-no-ssim"]),
                (GAN, [f"{GAN}-no-attention"]),
                (GAN, ["resnet-gan", "unet-gan", "pix2pix"]),
                ("unet-gan", ["resnet-gan"]),
                ("pix2pix", ["unet-gan"]),
            )
            for metric in ("psnr", "ssim", "mse")
        ],
    ),
}


def plan(paper: Paper, seeds: int, steps: int | None, full_size: bool) -> list[tuple[str, Recipe]]:
    """Each run's variant and recipe."""
    runs = []
    for variant in paper.recipes:
        recipe = variant if full_size else RECIPES[f"{variant.name}-small"]
        if steps is not None:
            recipe = replace(recipe, unit="steps", length=steps)
        repeats = seeds if variant is paper.recipes[0] else 1
        runs += [(variant.name, replace(recipe, seed=seed)) for seed in range(repeats)]
    return runs


def score_table(paper: Paper, runs: Runs) -> str:
    def cell(scores: Sequence[Mapping[str, float]], metric: str) -> str:
        values, form = [each[metric] for each in scores], COLUMNS[metric][1]
        noise = f" ± {stdev(values):{form.lstrip('+')}}" if len(values) > 1 else ""
        return format(fmean(values), form) + noise

    rows = [[name, *(cell(scores, metric) for metric in paper.metrics)] for name, scores in runs.items()]
    return markdown_table(["Variant", *(COLUMNS[metric][0] for metric in paper.metrics)], rows)


def claim_table(paper: Paper, runs: Runs, is_rehearsal: bool) -> str:
    rows = []
    for claim in paper.claims:
        (title, form), finding = COLUMNS[claim.metric], judge(claim, runs)
        rows.append(
            [
                f"{', '.join(claim.better)} ahead of {', '.join(claim.worse)}",
                title,
                f"{finding.lead:+{form}}",
                f"{finding.margin:{form}}",
                "too few steps" if is_rehearsal else finding.verdict,
            ]
        )
    return markdown_table(["Claim", "In", "Least lead", "Noise margin", "Verdict"], rows)


def make_tables(options: argparse.Namespace) -> str:
    paper, data = PAPERS[options.paper], options.data
    train, test = (open_dataset(data, split) for split in ("train", "test"))
    if train.folder == test.folder or not test.samples[0].diffuse:
        raise DataError(f"{data}: needs pairs in both train/ and test/")
    planned = plan(paper, options.seeds, options.steps, options.full_size)
    methods = []
    for variant, recipe in planned:
        folder = options.output / f"{recipe.name}-seed-{recipe.seed}"
        refuse_to_train_over(folder)
        with progress_bar() as bar:
            settings = {"device": options.device, "precision": options.precision}
            loop.train(recipe, folder, Sources(data), Reporter(bar, f"{folder.name}: "), parts={}, **settings)
        methods.append(model_method(variant, Remover(folder, options.device), raw=True))

    runs: dict[str, list[dict[str, float]]] = {}
    for row in evaluate(test.samples, methods, Truth(test)):
        runs.setdefault(row.method.name, []).append(row.summary())
    if runs[UNCHANGED.name][0]["ber"] is None and "ber" in paper.metrics:
        raise DataError(f"{test.folder}: its masks mark no glare")
    recipe = planned[0][1]
    text = "\n\n".join(
        [
            f"{'Full-size' if options.full_size else 'Reduced'} networks after {recipe.length} {recipe.unit} "
            f"on {len(train.samples)} pairs, scored raw on {len(test.samples)} others. "
            f"± is the standard deviation of {options.seeds} seeds.",
            score_table(paper, runs),
            claim_table(paper, runs, recipe.unit == "steps" and recipe.length < FEWEST_STEPS),
        ]
    )
    (options.output / "scores.json").write_text(json.dumps(runs))
    (options.output / "tables.md").write_text(text + "\n", "utf-8")
    return text


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=PAPERS, help="Karacan's Table 4, or Xu et al.'s Table 1")
    parser.add_argument("--data", type=Path, required=True, help="a data set with train/ and test/")
    parser.add_argument("--output", "-o", type=Path, required=True, help="the folder for the runs")
    parser.add_argument("--seeds", type=int, default=3, help="runs of the full method (3)")
    parser.add_argument("--steps", type=int, help="instead of each recipe's length")
    parser.add_argument("--full-size", action="store_true", help="the paper's own recipes, not the reduced")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--precision", choices=("auto", "float32", "bfloat16"), default="auto")
    options = parser.parse_args(arguments)
    if options.seeds < 2:
        parser.error("the noise takes at least 2 seeds")
    try:
        print(make_tables(options))
    except DeglareError as error:
        say(f"error: {error}")
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
