"""`deglare render`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from deglare.cli.console import progress_bar, say
from deglare.cli.options import Device
from deglare.extras import require_extra

app = Typer(help="Write training data to disk.", no_args_is_help=True, rich_markup_mode=None)

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR")]
Seed = Annotated[int, Option(min=0)]
Side = Annotated[int, Option(min=32, max=4096, help="The pictures' side in pixels.")]
Samples = Annotated[int, Option(min=1, help="Paths traced for each pixel.")]


@app.command()
def scenes(
    output: Folder,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Photos to use as backdrops and textures.")
    ] = None,
    count: Annotated[int, Option(min=1, help="How many pairs.")] = 100,
    size: Annotated[int, Option(help="Their side in pixels, a multiple of 8.")] = 192,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Synthesize pairs into input/, diffuse/ and mask/. Needs the 'train' extra."""
    require_extra("train", "rendering scenes")
    from deglare.data.corpus import Corpus
    from deglare.data.synthesis.dataset import write_scenes
    from deglare.data.synthesis.synthesizer import Synthesizer
    from deglare.networks.devices import choose_device

    _render(
        write_scenes(Synthesizer(Corpus.open(data), size, choose_device(device)), output, count, seed),
        count,
        output,
    )


@app.command()
def parts(
    output: Folder,
    count: Annotated[int, Option(min=1, help="How many parts. Each gives 12 or 13 pairs.")] = 85,
    size: Side = 192,
    samples: Samples = 12,
    seed: Seed = 0,
) -> None:
    """Path-trace gray pairs of machine parts. It resumes. Needs the 'render' extra."""
    require_extra("render", "rendering parts")
    from deglare.data.parts.dataset import Settings, views_of, write_parts

    _render(
        write_parts(output, count, Settings(size, samples, seed)), sum(map(views_of, range(count))), output
    )


@app.command()
def traced(
    output: Folder,
    environments: Annotated[
        Path, Option(metavar="DIR", help="Panoramas as .hdr or .exr, which give the light.")
    ],
    data: Annotated[Path | None, Option(metavar="DIR", help="Photos to print on the objects.")] = None,
    count: Annotated[int, Option(min=1, help="How many pairs.")] = 500,
    size: Side = 192,
    samples: Samples = 9,
    seed: Seed = 0,
) -> None:
    """Path-trace colour pairs of dishes, fruit, packets and parts. Needs the 'render' extra."""
    require_extra("render", "tracing scenes")
    from deglare.data.traced.still_life import write_still_lifes

    names = write_still_lifes(output, environments, data, count=count, size=size, samples=samples, seed=seed)
    _render(names, count, output)


def _render(names: Iterator[str], total: int, folder: Path) -> None:
    with progress_bar() as bar:
        written = list(bar.track(names, total, description="Pairs"))
    say(f"{len(written)} pairs in {folder}")
