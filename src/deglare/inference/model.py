"""Any model as one thing: from a view of a picture to a correction for it."""

import os

import numpy as np

from deglare.device import Device
from deglare.errors import OptionError
from deglare.inference.choosing import load_backend
from deglare.inference.recolour import colour_glare, whiteness
from deglare.inference.source import Source
from deglare.inference.tiling import Seams, tiles, whole
from deglare.media.encoding import Encoding, with_channels
from deglare.media.picture import Planes
from deglare.overlap import thread_count
from deglare.weights.catalog import DEFAULT, SHIPPED, locate

VIEW, EFFECT = slice(0, 3), slice(3, None)
SLOPE, OFFSET, PROBABILITY, SUPPORT = 3, slice(4, 7), 8, 9
"""Channels of a packed `networks.upsampler.Correction`."""
FORCE, LEAST, IGNORED = range(3)
"""Channels of a guided model's `marks`."""


class Model:
    """An unguided network borrows the default model's upsampler and, if it is shipped, its detector.

    A user's own is left to find its glare alone, since it may know some that the detector does not.
    """

    def __init__(self, name: str | os.PathLike[str], device: Device, threads: int | None) -> None:
        files, self.threads = locate(name), thread_count(threads)
        self._own = load_backend(files, device, threads)
        self.guided = self._own if self._own.spec.guided else load_backend(locate(DEFAULT), device, threads)
        self.guided_weights = files.weights if self._own is self.guided else None
        self._has_detector = self._own.spec.guided or name in SHIPPED

    def correct(self, view: Planes, marks: Planes) -> tuple[Planes, Planes]:
        """The packed correction for an RGB view, and the detector's map."""
        if self._own is self.guided:
            correction, guide = self.guided("correction", "attention", image=view, marks=marks)
            return correction, guide
        if self._has_detector:
            gate, guide = self.guided("gate", "attention", image=view, marks=marks)
        elif marks[FORCE].any():
            raise OptionError("force needs a model with a detector, such as fast or one fine-tuned from it")
        else:
            gate = guide = np.ones_like(view[:1])
        glare, probability = _nothing(view)
        if gate.any():
            source = Source(np.moveaxis(view, 0, 2), Encoding(3, white=1))
            glare, probability = (gate * each for each in self._in_tiles(source, "diffuse", "probability"))
        # It paints freely, so all that it changes counts as filled in.
        support = np.minimum(30 * glare.max(0, keepdims=True), 1)
        return np.concatenate([view, 0 * support, glare, np.ceil(support), probability, support]), guide

    def inspect(self, source: Source) -> list[Planes]:
        """The network's own glare, probability and attention, at the picture's size."""
        if self._own is not self.guided:
            return self._in_tiles(source, "raw", "probability", "attention")
        from cv2 import resize

        view = with_channels(source.view(whole(source.size)), min(source.encoding.colours, 3))
        layers = self._predict(view, "raw", "probability", "attention")
        return [np.array([resize(plane, source.size[::-1]) for plane in layer]) for layer in layers]

    def _in_tiles(self, source: Source, picture: str, *maps: str) -> list[Planes]:
        spec, layers = self._own.spec, list[Planes]()
        seams = Seams(min(spec.context // 2, 16))
        for tile in tiles(*source.size, spec.tile, spec.context, spec.size_multiple):
            parts = self._predict(source.read(tile.seen), picture, *maps)
            if picture == "diffuse":
                seams.hide(tile, parts[0])
            layers = layers or [np.empty((len(part), *source.size), np.float32) for part in parts]
            for layer, part in zip(layers, parts, strict=True):
                layer[:, *tile.kept] = part[:, *tile.kept_in_seen]
        return layers

    def _predict(self, image: Planes, picture: str, *maps: str) -> list[Planes]:
        """The glare by the output named `picture`, in the image's channels, then the outputs named `maps`."""
        given = whiteness(image) if self._own.spec.channels == 1 else with_channels(image, 3)
        diffuse, *found = self._own(picture, *maps, image=given)
        if len(given) == 1 and not is_gray(image):
            return [colour_glare(image, given - diffuse), *found]
        return [glare_for(image, given - diffuse, is_gray(image)), *found]


def _nothing(view: Planes) -> tuple[Planes, Planes]:
    return np.zeros_like(view), np.zeros_like(view[:1])


def is_gray(image: Planes) -> bool:
    return all(np.array_equal(image[0], plane) for plane in image[1:])


def glare_for(image: Planes, glare: Planes, gray: bool) -> Planes:
    """In the image's channels. Gray stays gray, even saved as RGB."""
    return with_channels(with_channels(glare, 1), len(image)) if gray else glare
