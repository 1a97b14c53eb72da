"""`deglare evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from deglare.cli.console import printable, progress_bar
from deglare.cli.options import Device, Overwrite, check_new_file


def evaluate(
    data: Annotated[
        Path,
        Argument(
            help="SHIQ, PSD, SSHR, or a folder with input/ beside diffuse/, mask/ or spots.csv. "
            "With input/ alone, its pictures have no glare."
        ),
    ],
    model: Annotated[
        list[str] | None, Option(metavar="NAME|PATH", help="Repeat it to compare models.")
    ] = None,
    outputs: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Score another tool's pictures or masks. Repeatable.")
    ] = None,
    split: Literal["train", "val", "test"] = "test",
    glare_free: Annotated[
        bool, Option("--glare-free", help="DATA is any folder of pictures that should stay as they are.")
    ] = False,
    raw: Annotated[bool, Option("--raw", help="Score each network's own output, as papers do.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with pictures.")
    ] = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Score models on a data set, beside the unchanged input."""
    from deglare.evaluation import methods, scoring
    from deglare.evaluation.protocol import describe_protocol
    from deglare.evaluation.report import write_report
    from deglare.evaluation.table import Evaluation
    from deglare.evaluation.truth import open_glare_free, open_truth
    from deglare.inference.remover import Remover

    if report:
        check_new_file(report, ".html", overwrite)
    truth = open_glare_free(data) if glare_free else open_truth(data, split)
    dataset = truth.dataset
    names = model or ([] if outputs else ["fast"])
    contenders = [methods.model_method(name, Remover(name, device), raw) for name in names]
    contenders += [methods.folder_method(folder, dataset) for folder in outputs or ()]
    with progress_bar() as bar:
        rows = scoring.evaluate(bar.track(dataset.samples, description="Pictures"), contenders, truth)
    evaluation = Evaluation(describe_protocol(truth, rows, raw), rows)
    if as_json:
        print(json.dumps(evaluation.to_json()))
    else:
        cells = evaluation.table()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for name, *figures in cells:
            print(printable(name).ljust(widths[0]), *map(str.rjust, figures, widths[1:]), sep="  ")
        print("", *map(printable, evaluation.protocol), sep="\n")
    if report:
        write_report(evaluation, report)
