"""How much contrast scratches and engravings keep, on held-out rendered parts. Needs the 'render' extra.

Usage: python benchmarks/inspection.py [MODEL...]

Each view is traced with its marks and without them, which tells exactly where they are. A mark's contrast is
how much darker it is than the unmarked pixels around it.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import ndimage

import deglare
from deglare.data.parts.dataset import PAPER_PARTS, Settings, split_of
from deglare.data.parts.finishes import make_finish
from deglare.data.parts.solids import make_solid
from deglare.data.parts.studio import finished_mesh, render_pair

VIEWS = 4


def marked_views():
    """Each view's input, its truth and its marks."""
    settings = Settings()
    for part in (part for part in range(PAPER_PARTS) if split_of(part) == "test"):
        rng = np.random.default_rng([settings.seed, part])
        solid, finish = make_solid(part, rng), make_finish(rng)
        if not finish.marks.any():
            continue
        blank = replace(finish, marks=np.zeros_like(finish.marks))
        meshes = [finished_mesh(solid, each) for each in (finish, blank)]
        for view in range(VIEWS):
            (image, truth), (_, unmarked) = (
                render_pair(
                    mesh,
                    np.random.default_rng([settings.seed, part, view, 1]),
                    settings.size,
                    settings.samples,
                )
                for mesh in meshes
            )
            darker = (unmarked + 1.0) / (truth + 1.0)
            # Marks can change which set-up the renderer picks, and then the two are not the same view.
            if np.mean(np.abs(np.log(darker)) > 0.1) < 0.15:
                yield image, truth, (darker > 1.12) & (unmarked.astype(int) - truth > 5)


def contrast(picture, marks):
    plain = ~ndimage.binary_dilation(marks)
    around = ndimage.uniform_filter(picture * plain * 1.0, 9) / (
        ndimage.uniform_filter(plain * 1.0, 9) + 1e-9
    )
    return around - picture


def report(name, remove, views):
    kept, true = np.zeros(2), np.zeros(2)
    for image, truth, marks in views:
        unclipped = marks & ~ndimage.maximum_filter(image >= 254, 3)
        ours, theirs = contrast(remove(image), marks), contrast(truth, marks)
        for number, where in enumerate((unclipped, unclipped & (image.astype(int) - truth > 25))):
            # No mark counts for more than all of its contrast, so no gain can make up for a loss.
            kept[number] += np.minimum(ours, theirs)[where & (theirs > 0)].sum()
            true[number] += theirs[where & (theirs > 0)].sum()
    print(f"{name:16} all marks {kept[0] / true[0]:.1%}, marks under glare {kept[1] / true[1]:.1%}")


if __name__ == "__main__":
    views = list(marked_views())
    print(f"{len(views)} views")
    report("input", lambda image: image, views)
    for model in sys.argv[1:] or ["fast"]:
        report(model, lambda image, remover=deglare.Remover(model): remover(image).diffuse, views)  # noqa: B008
