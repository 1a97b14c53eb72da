"""Coarse to fine: a network knows highlights up to some tens of pixels, so wider ones are found shrunk."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from deglare.inference import screening
from deglare.inference.backdrop import Backdrop
from deglare.inference.backends import Backend
from deglare.inference.enlarging import ShrunkGlare
from deglare.inference.grids import around, cells
from deglare.inference.levels import STEP, Level
from deglare.inference.recolour import colour_glare, whiteness
from deglare.inference.survey import Survey
from deglare.inference.texture import restore_texture
from deglare.inference.tiling import Seams, Tile, Window, overlap, relative, tiles, whole
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes
from deglare.overlap import overlapped

HALVE_FROM = 200 * 200
"""Pixels. A smaller window, as around a lone glint, costs little at full size."""


class Finding(NamedTuple):
    window: Window
    glare: Planes
    probability: Planes


def find_glare(backend: Backend, level: Level, thorough: bool) -> Iterator[Finding]:
    """Findings in windows that do not overlap. Outside them there is no glare."""
    needs, size = backend.needs, level.size
    has_coarser = max(size) >= STEP * needs.coarsest and min(size) >= STEP * 4
    survey = _survey(backend, level, thorough) if has_coarser else Survey()

    backdrop = Backdrop.find(level)

    def search(tile: Tile) -> tuple[Tile, list[Finding]]:
        regions = (region for region in survey.regions(tile.seen) if overlap(region, tile.kept))
        return tile, [_search(backend, level, survey, region, tile) for region in regions]

    seams = Seams(min(needs.context // 2, 16))
    every = list(tiles(*size, needs.tile, needs.context, max(needs.size_multiple, screening.CELL)))
    for tile, findings in overlapped(search, every, 2 if len(every) > 1 else 0):
        for region, glare, probability in findings:
            if backdrop:
                backdrop.protect(glare, probability, region)
            if region == tile.seen:
                seams.hide(tile, glare)
            if kept := overlap(region, tile.kept):
                inside = relative(kept, region)
                yield Finding(kept, glare[:, *inside], probability[:, *inside])


def predict(backend: Backend, image: Planes, picture: str, *maps: str) -> list[Planes]:
    """The glare by the output named `picture`, in the image's channels, then the outputs named `maps`."""
    given = whiteness(image) if backend.needs.channels == 1 else with_channels(image, 3)
    diffuse, *found = backend(given, picture, *maps)
    glare = np.subtract(given, diffuse, out=diffuse)
    if all(np.array_equal(image[0], plane) for plane in image[1:]):  # Gray stays gray, even saved as RGB.
        glare = with_channels(with_channels(glare, 1), len(image))
    elif len(given) == 1:
        glare = colour_glare(image, glare)
    return [glare, *found]


def _search(backend: Backend, level: Level, survey: Survey, region: Window, tile: Tile) -> Finding:
    image = level.read(region)
    boxes = [region] if survey.suspects is None else screening.boxes(survey.suspects, region)
    look = _look_at_half_size if survey.at_half_size else _look
    if boxes == [region]:
        glare, probability = look(backend, image)
        screening.fade_out(glare, region, tile.seen)
    else:
        glare, probability = _nothing(image)
        for box in (box for box in boxes if overlap(box, tile.kept)):
            inside = np.s_[:, *relative(box, region)]
            glare[inside], probability[inside] = look(backend, image[inside])
            screening.fade_out(glare[inside], box, tile.seen)
    if survey.wide and survey.wide_cells is not None:
        for box in screening.boxes(survey.wide_cells, region):
            inside = np.s_[:, *relative(box, region)]
            survey.wide.add_to(glare[inside], probability[inside], image[inside], box)
    restore_texture(glare, image, level, region)
    return Finding(region, glare, probability)


def _nothing(image: Planes) -> tuple[Planes, Planes]:
    return np.zeros(image.shape, np.float32), np.zeros(image[:1].shape, np.float32)


def _look(backend: Backend, image: Planes) -> tuple[Planes, Planes]:
    glare, probability = predict(backend, image, "diffuse", "probability")
    return glare, probability


def _look_at_half_size(backend: Backend, image: Planes) -> tuple[Planes, Planes]:
    if image[0].size < HALVE_FROM:
        return _look(backend, image)
    half = cells(np.add, image, 2)
    half /= 4
    small = _look(backend, half)
    found = ShrunkGlare.of(2, half, *small)
    glare, probability = _nothing(image)
    used = cells(np.maximum, screening.holds_glare(*small), screening.CELL // 2)
    for box in screening.boxes(around(np.maximum, used, 1), whole(image.shape[1:])):
        found.add_to(glare[:, *box], probability[:, *box], image[:, *box], box)
    return glare, probability


def _survey(backend: Backend, level: Level, thorough: bool) -> Survey:
    image = level.means
    glare, probability = _nothing(image)
    # The shrunk copy is cheap, and it is what tells where to look, so all of it is looked at.
    for window, *found in find_glare(backend, Level.of(image), thorough=True):
        glare[:, *window], probability[:, *window] = found
    screen = not thorough and prod(level.size) >= screening.SCREEN_FROM
    return Survey.of(level, image, glare, probability, screen=screen)
