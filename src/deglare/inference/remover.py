"""The one way from pixels to a result."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from deglare.device import Device
from deglare.errors import OptionError
from deglare.inference.backends import load_backend
from deglare.inference.inputs import ImageLike, as_mask, as_picture
from deglare.inference.pyramid import find_glare, predict
from deglare.inference.result import Inspection, Result
from deglare.inference.tiling import tiles
from deglare.media.encoding import Encoding
from deglare.media.picture import Pixels, Planes
from deglare.weights.catalog import SHIPPED, locate

Model = str | os.PathLike[str]


class Remover:
    """A loaded model. Call it on as many pictures, from as many threads, as you like.

    `model` is a name from `deglare models`, a training run, or a `.safetensors` or `.onnx` file.
    """

    def __init__(self, model: Model = "fast", device: Device = "auto") -> None:
        self._backend = load_backend(locate(model), device)
        self.model = model if model in SHIPPED else Path(model).absolute()
        self.device = device

    def __reduce__(self) -> tuple[type["Remover"], tuple[Model, Device]]:
        return type(self), (self.model, self.device)

    def __call__(
        self,
        image: ImageLike,
        *,
        strength: float = 1,
        threshold: float = 0.5,
        within: ImageLike | None = None,
    ) -> Result:
        """Find and remove the glare in `image`: a path, or an HxW or HxWxC array of uint8, uint16 or float.

        `strength`, from 0 to 1, is the share of the glare to take out. `threshold` is the probability above
        which a pixel is in `Result.mask`. `within` is your own mask, a path or an array: where it is black,
        nothing changes.
        """
        check_shares(strength=strength, threshold=threshold)
        picture = as_picture(image)
        encoding = Encoding.of(picture)
        pixels = np.atleast_3d(picture.pixels)
        height, width = pixels.shape[:2]
        allowed = None if within is None else as_mask(within, height, width)

        diffuse, specular = pixels.copy(), np.zeros(pixels.shape, pixels.dtype)
        soft_mask, clipped = np.empty((height, width), np.uint8), np.empty((height, width), bool)
        findings = find_glare(self._backend, lambda window: encoding.display(pixels[window]), height, width)
        for window, glare, probability in findings:
            part = pixels[window]
            visible = encoding.visible(part)
            soft_mask[window] = np.rint(probability[0] * 255) * visible
            clipped[window] = encoding.clipped(part)
            if strength:
                share = visible * (
                    strength if allowed is None else allowed[window] * np.float32(strength / 255)
                )
                _take_out(glare * np.float32(share), encoding, diffuse[window], specular[window])
        shape = picture.pixels.shape
        return Result(diffuse.reshape(shape), specular.reshape(shape), clipped, soft_mask, threshold)

    def inspect(self, image: ImageLike) -> Inspection:
        """The network's own outputs, for research. It looks at one scale only, and may change any pixel."""
        picture, needs = as_picture(image), self._backend.needs
        encoding, pixels = Encoding.of(picture), np.atleast_3d(picture.pixels)
        height, width = pixels.shape[:2]
        layers: list[Planes] = []
        for tile in tiles(height, width, needs.tile, needs.context, needs.size_multiple):
            seen = encoding.display(pixels[tile.seen])
            glare, *maps = predict(self._backend, seen, "raw", "probability", "attention")
            parts = ((seen - glare).clip(0, 1), *maps)
            layers = layers or [np.empty((len(part), height, width), np.float32) for part in parts]
            for layer, part in zip(layers, parts, strict=True):
                layer[:, *tile.kept] = part[:, *tile.kept_in_seen]
        return Inspection(*layers)


def _take_out(glare: Planes, encoding: Encoding, diffuse: Pixels, specular: Pixels) -> None:
    """Move `glare` from `diffuse` to `specular`. The few pixels that change are gathered as one row."""
    rows, columns = np.nonzero(glare.any(0))
    before = diffuse[rows, columns, : encoding.colours]
    after = encoding.without(glare[:, None, rows, columns], before[None])[0]
    diffuse[rows, columns, : encoding.colours] = after
    specular[rows, columns, : encoding.colours] = np.maximum(before, after) - np.minimum(before, after)


def check_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise OptionError(f"{name} must be from 0 to 1, not {share}")


_shipped_remover = cache(Remover)


def remove(
    image: ImageLike,
    *,
    model: Model = "fast",
    device: Device = "auto",
    strength: float = 1,
    threshold: float = 0.5,
    within: ImageLike | None = None,
) -> Result:
    """Remove glare in one call; see `Remover`. A shipped model stays loaded between calls."""
    # A path is loaded anew each time, because training may have changed the file.
    remover = _shipped_remover(model, device) if model in SHIPPED else Remover(model, device)
    return remover(image, strength=strength, threshold=threshold, within=within)
