"""The one way from pixels to a result."""

import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, TypeGuard, Unpack, cast, overload

from deglare.device import Device
from deglare.errors import OptionError
from deglare.extras import has_extra
from deglare.inference.applying import Settings, apply
from deglare.inference.inputs import ImageLike, as_mask, as_picture
from deglare.inference.looks import Look, close_up_windows, close_ups, look_at
from deglare.inference.model import Model
from deglare.inference.result import Inspection, Result
from deglare.inference.source import Source
from deglare.inference.tiling import whole
from deglare.media.picture import Picture, Pixels, Planes
from deglare.media.white_level import check_white_level
from deglare.overlap import overlapped
from deglare.weights.catalog import SHIPPED

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from deglare.inference.tensors import TensorResult

ModelName = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords of a call; see `Remover.__call__`."""

    strength: float
    threshold: float
    within: ImageLike | None
    force: ImageLike | None
    white_level: float | None


class Remover:
    """A loaded model. Call it on as many pictures, from as many threads, as you like.

    `model` is a name from `deglare models`, a training run, or a `.safetensors` or `.onnx` file. With
    `thorough`, it also looks closer at each part of a large picture, for small glints, which is slower.
    `threads` is how many cores a call may use: by default, all that this process may run on.
    """

    def __init__(
        self,
        model: ModelName = "fast",
        device: Device = "auto",
        thorough: bool = False,
        threads: int | None = None,
    ) -> None:
        self._model = Model(model, device, threads)
        self.model = model if model in SHIPPED else Path(model).absolute()
        self.device, self.thorough, self.threads = device, thorough, threads
        self._predictors: dict[torch.device, torch.nn.Module] = {}

    def __reduce__(self) -> tuple[type["Remover"], tuple[ModelName, Device, bool, int | None]]:
        return type(self), (self.model, self.device, self.thorough, self.threads)

    @overload
    def __call__(self, image: ImageLike, **options: Unpack[Options]) -> Result: ...

    @overload
    def __call__(self, image: "Tensor", **options: Unpack[Options]) -> "TensorResult": ...

    def __call__(self, image: "ImageLike | Tensor", **options: Unpack[Options]) -> "Result | TensorResult":
        """Find and remove the glare in `image`: a path, a PIL image, or an HxW or HxWxC array.

        `strength`, from 0 to 1, is the share of the glare to take out. `threshold` is the probability above
        which a pixel is in `Result.mask`. `within` and `force` are your own masks, as paths or arrays: where
        `within` is black nothing changes, and where `force` is white glare is removed whatever the detector
        says. `white_level` is the sample value of white. A CxHxW or NxCxHxW PyTorch tensor gives tensors.
        """
        if _is_tensor(image):
            return self._remove_from_tensor(image.detach(), options)
        picture = as_picture(cast(ImageLike, image), options.get("white_level"))
        source = Source.of(picture, self._model.threads)
        settings, force = _prepare(source.size, **options)
        window = whole(source.size)
        first = look_at(self._model, source, window, source.view(window), force)
        return self._finish(picture, source, first, settings, force)

    def stream(
        self, frames: Iterable[ImageLike], *, ahead: int = 0, **options: Unpack[Options]
    ) -> Iterator[Result]:
        """One result for each frame of a video or a live camera, with a correction that does not flicker.

        With `ahead`, it works on that many later frames meanwhile: faster for a file, but late for a camera.
        """
        from deglare.inference.steadying import Steadier

        if isinstance(frames, str | os.PathLike):
            raise OptionError("stream takes frames, not a path; use `deglare remove` for a video file")

        def shrink(picture: Picture) -> tuple[Picture, Source, Planes]:
            source = Source.of(picture)
            return picture, source, source.view(whole(source.size))

        def look_in_order(pictures: Iterable[Picture]) -> Iterator[Callable[[], Result]]:
            shape = None
            for picture, source, view in overlapped(shrink, pictures, min(ahead, 1)):
                if shape != source.pixels.shape:
                    shape, steadier, (settings, force) = (
                        source.pixels.shape,
                        Steadier(),
                        _prepare(source.size, **options),
                    )
                least = steadier.expected_guide(view)
                look = look_at(self._model, source, whole(source.size), view, force, least=least)
                look = look._replace(correction=steadier.steadied(look.correction, look.guide))
                yield partial(self._finish, picture, source, look, settings, force)

        pictures = (as_picture(frame, options.get("white_level")) for frame in frames)
        # A camera may fill the same buffer again while its last frame is still being worked on.
        owned = (replace(each, pixels=each.pixels.copy()) for each in pictures) if ahead else pictures
        yield from overlapped(operator.call, look_in_order(owned), max(ahead - 1, 0))

    def inspect(self, image: ImageLike) -> Inspection:
        """The network's own outputs, for research. No detector holds it back, so it may change any pixel."""
        source = Source.of(as_picture(image))
        glare, *maps = self._model.inspect(source)
        return Inspection((source.read(whole(source.size)) - glare).clip(0, 1), *maps)

    def _remove_from_tensor(self, images: "Tensor", options: Options) -> "TensorResult":
        from deglare.inference import tensors

        tensors.check_tensor(images)
        settings, force = _prepare((images.shape[-2], images.shape[-1]), **options)
        # Close-ups are taken on the host, and there ONNX Runtime's tiles are also faster than PyTorch.
        stays = not (images.is_cpu or self.device == "cpu" or self.thorough) and force is None
        weights = self._model.guided_weights if stays and has_extra("torch") else None
        if not (weights and (white := tensors.plain_white(images, options.get("white_level")))):
            return tensors.through_host(images, lambda one: self(one, **options))
        if images.device not in self._predictors:
            self._predictors[images.device] = tensors.predictor_on(images.device, weights)
        return tensors.on_device(images, self._predictors[images.device], white, settings)

    def _finish(
        self, picture: Picture, source: Source, first: Look, settings: Settings, force: Pixels | None
    ) -> Result:
        looks = [first, *close_ups(self._model, source, close_up_windows(source.size), force, self.thorough)]
        return apply(self._model, source, looks, picture.pixels.shape, settings)


def _prepare(
    size: tuple[int, int],
    *,
    strength: float = 1,
    threshold: float = 0.5,
    within: ImageLike | None = None,
    force: ImageLike | None = None,
    white_level: float | None = None,
) -> tuple[Settings, Pixels | None]:
    """The checked options, and the mask to force."""
    check_white_level(white_level)
    check_shares(strength=strength, threshold=threshold)
    allowed, forced = (None if mask is None else as_mask(mask, *size) for mask in (within, force))
    return Settings(strength, threshold, allowed), forced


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
    model: ModelName = "fast",
    device: Device = "auto",
    threads: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Remove glare in one call; see `Remover`. A shipped model stays loaded between calls."""
    # A path is loaded anew each time, because training may have changed the file.
    load: Callable[..., Remover] = _shipped_remover if model in SHIPPED else Remover
    return load(model, device, threads=threads)(image, **options)
