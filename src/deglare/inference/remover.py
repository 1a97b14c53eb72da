"""The one way from pixels to a result."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, cast, overload

import numpy as np

from deglare.device import Device
from deglare.errors import OptionError
from deglare.inference.applying import apply
from deglare.inference.backends import load_backend
from deglare.inference.inputs import ImageLike, as_mask, as_picture
from deglare.inference.levels import Level
from deglare.inference.pyramid import Finding, find_glare, predict
from deglare.inference.result import Inspection, Result
from deglare.inference.steadying import Steadier
from deglare.inference.tiling import tiles
from deglare.media.encoding import Encoding
from deglare.media.picture import Picture, Planes
from deglare.overlap import overlapped
from deglare.weights.catalog import SHIPPED, locate

if TYPE_CHECKING:
    from torch import Tensor

    from deglare.inference.tensors import TensorResult

Model = str | os.PathLike[str]


class Remover:
    """A loaded model. Call it on as many pictures, from as many threads, as you like.

    `model` is a name from `deglare models`, a training run, or a `.safetensors` or `.onnx` file. With
    `thorough`, the network looks at every part of a large picture at full size, which is slower.
    """

    def __init__(self, model: Model = "fast", device: Device = "auto", thorough: bool = False) -> None:
        self._backend = load_backend(locate(model), device)
        self.model = model if model in SHIPPED else Path(model).absolute()
        self.device, self.thorough = device, thorough

    def __reduce__(self) -> tuple[type["Remover"], tuple[Model, Device, bool]]:
        return type(self), (self.model, self.device, self.thorough)

    @overload
    def __call__(
        self,
        image: ImageLike,
        *,
        strength: float = 1,
        threshold: float = 0.5,
        within: ImageLike | None = None,
    ) -> Result: ...

    @overload
    def __call__(
        self, image: "Tensor", *, strength: float = 1, threshold: float = 0.5, within: ImageLike | None = None
    ) -> "TensorResult": ...

    def __call__(
        self,
        image: "ImageLike | Tensor",
        *,
        strength: float = 1,
        threshold: float = 0.5,
        within: ImageLike | None = None,
    ) -> "Result | TensorResult":
        """Find and remove the glare in `image`: a path, or an HxW or HxWxC array of uint8, uint16 or float.

        `strength`, from 0 to 1, is the share of the glare to take out. `threshold` is the probability above
        which a pixel is in `Result.mask`. `within` is your own mask, a path or an array: where it is black,
        nothing changes. A CxHxW or NxCxHxW PyTorch tensor gives tensors.
        """
        check_shares(strength=strength, threshold=threshold)
        if _is_tensor(image):
            from deglare.inference.tensors import remove_from_tensor

            return remove_from_tensor(
                image, lambda one: self(one, strength=strength, threshold=threshold, within=within)
            )
        picture = as_picture(cast(ImageLike, image))
        level = Level.of_picture(picture)
        allowed = None if within is None else as_mask(within, *level.size)
        findings = find_glare(self._backend, level, self.thorough)
        return apply(
            level, findings, picture.pixels.shape, strength=strength, threshold=threshold, allowed=allowed
        )

    def stream(
        self,
        frames: Iterable[ImageLike],
        *,
        strength: float = 1,
        threshold: float = 0.5,
        within: ImageLike | None = None,
        ahead: int = 0,
    ) -> Iterator[Result]:
        """One result for each frame of a video or a live camera, with a correction that does not flicker.

        With `ahead`, it works on that many later frames meanwhile: faster for a file, but late for a camera.
        """
        check_shares(strength=strength, threshold=threshold)
        if isinstance(frames, str | os.PathLike):
            raise OptionError("stream takes frames, not a path; use `deglare remove` for a video file")

        def search(picture: Picture) -> tuple[Picture, Level, list[Finding]]:
            level = Level.of_picture(picture)
            return picture, level, list(find_glare(self._backend, level, self.thorough))

        pictures = map(as_picture, frames)
        # A camera may fill the same buffer again while its last frame is still being worked on.
        owned = (replace(each, pixels=each.pixels.copy()) for each in pictures) if ahead else pictures
        steadier, allowed = None, None
        for picture, level, found in overlapped(search, owned, ahead):
            if steadier is None or steadier.shape != level.pixels.shape:
                steadier, allowed = Steadier(level), None if within is None else as_mask(within, *level.size)
            findings, shape = steadier.steady(level, found), picture.pixels.shape
            yield apply(level, findings, shape, strength=strength, threshold=threshold, allowed=allowed)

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


def _is_tensor(image: object) -> TypeGuard["Tensor"]:
    return isinstance(image, getattr(sys.modules.get("torch"), "Tensor", ()))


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
