"""Coarse to fine: a network knows highlights up to some tens of pixels, so wider ones are found shrunk."""

from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from deglare.inference.backends import Backend
from deglare.inference.recolour import colour_glare, whiteness
from deglare.inference.tiling import Seams, Window, tiles
from deglare.inference.wide_glare import STEP, WideGlare, shrunk_window
from deglare.media.encoding import with_channels
from deglare.media.picture import Planes


def find_glare(
    backend: Backend, read: Callable[[Window], Planes], height: int, width: int
) -> Iterator[tuple[Window, Planes, Planes]]:
    """Yield each window with its glare and its probability. `read` gives a window's display values."""
    needs = backend.needs
    has_coarser = max(height, width) >= STEP * needs.coarsest and min(height, width) >= STEP * 4
    wide = _search_shrunk(backend, read, height, width) if has_coarser else None
    seams = Seams(min(needs.context // 2, 16))
    for tile in tiles(height, width, needs.tile, needs.context, needs.size_multiple):
        image = read(tile.seen)
        glare, probability = predict(backend, image, "diffuse", "probability")
        seams.hide(tile, glare)
        if wide:
            glare, probability = wide.add_to(glare, probability, image, tile.seen)
        yield tile.kept, glare[:, *tile.kept_in_seen], probability[:, *tile.kept_in_seen]


def predict(backend: Backend, image: Planes, picture: str, *maps: str) -> list[Planes]:
    """The glare by the output named `picture`, in the image's channels, then the outputs named `maps`."""
    given = whiteness(image) if backend.needs.channels == 1 else with_channels(image, 3)
    diffuse, *found = backend(given, picture, *maps)
    glare = given - diffuse
    if all(np.array_equal(image[0], plane) for plane in image[1:]):  # Gray stays gray, even saved as RGB.
        glare = with_channels(with_channels(glare, 1), len(image))
    elif len(given) == 1:
        glare = colour_glare(image, glare)
    return [glare, *found]


def _search_shrunk(
    backend: Backend, read: Callable[[Window], Planes], height: int, width: int
) -> WideGlare | None:
    channels = len(read((slice(1), slice(1))))
    image = np.empty((channels, -(-height // STEP), -(-width // STEP)), np.float32)
    edges = []
    for tile in tiles(height, width, multiple=STEP):
        part = read(tile.kept)
        image[:, *shrunk_window(tile.kept)] = [
            np.asarray(Image.fromarray(plane).reduce(STEP)) for plane in part
        ]
        edges.append(_edge_strength(part))
    sharpness = (float(np.mean(edges)) / (_edge_strength(image) + 1e-20)) ** 0.25

    glare, probability = np.empty_like(image), np.empty_like(image[:1])
    for window, *found in find_glare(backend, lambda window: image[:, *window], *image.shape[1:]):
        glare[:, *window], probability[:, *window] = found
    return WideGlare.select(image, glare, probability, sharpness)


def _edge_strength(planes: Planes) -> float:
    """The mean fourth power of second differences, which edges rule and noise hardly touches."""
    green = planes[len(planes) // 2]
    return sum(float(np.square(np.square(np.diff(lines, 2))).mean()) for lines in (green[::2], green.T[::2]))
