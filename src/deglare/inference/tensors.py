"""PyTorch tensors in and out. Only a caller who has one makes this module load."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from torch import Tensor, nn

from deglare.errors import ImageError
from deglare.inference.applying import GUESSED_FROM, Settings
from deglare.inference.result import Result
from deglare.media.encoding import CLIPPED_FROM
from deglare.media.picture import Pixels, check_header


@dataclass(frozen=True, eq=False)
class TensorResult:
    """`Result`'s fields on the input's device. Pictures have the input's shape, and maps lack its C."""

    diffuse: Tensor
    specular: Tensor
    clipped: Tensor
    guessed: Tensor
    soft_mask: Tensor
    mask: Tensor
    probability: Tensor


def check_tensor(images: Tensor) -> None:
    if images.ndim not in (3, 4) or not images.numel() or images.shape[-3] > 4:
        shape = tuple(images.shape)
        raise ImageError(f"expected a tensor of shape CxHxW or NxCxHxW with 1 to 4 channels, not {shape}")
    check_header(images.shape[-1], images.shape[-2])


def through_host(images: Tensor, remove: Callable[[Pixels], Result]) -> TensorResult:
    batch = images.reshape(-1, *images.shape[-3:]).movedim(1, 3)
    results = list(map(remove, (batch.float() if batch.dtype == torch.bfloat16 else batch).cpu().numpy()))
    layers = []
    for field in fields(TensorResult):
        layer = torch.stack([torch.from_numpy(getattr(result, field.name)) for result in results])
        layer = layer.movedim(3, 1).to(images.dtype) if layer.ndim == 4 else layer
        layers.append((layer if images.ndim == 4 else layer[0]).to(images.device))
    return TensorResult(*layers)


def plain_white(images: Tensor, stated: float | None) -> float | None:
    """The white of gray or RGB display values. None for other pictures, which need an `Encoding`."""
    is_bytes = images.dtype == torch.uint8
    white = (255 if is_bytes else 1) if stated is None else stated
    if images.shape[-3] not in (1, 3) or not (is_bytes or images.is_floating_point()):
        return None
    return white if (is_bytes and white >= 255) or ((images >= 0) & (images <= white)).all() else None


def predictor_on(device: torch.device, weights: Path) -> nn.Module:
    from deglare.networks.predictor import predictor_for
    from deglare.networks.storage import load_network

    return predictor_for(load_network(weights)[0].to(device).requires_grad_(False))


def on_device(images: Tensor, predictor: nn.Module, white: float, settings: Settings) -> TensorResult:
    """The whole batch in one pass of a guided model's predictor."""
    batch = images.reshape(-1, *images.shape[-3:])
    # In half precision, the restorer's weighted means would underflow.
    with torch.autocast("cuda", enabled=False):
        shown = batch.float() / white
        found = predictor(shown)
    glare = (shown - found.diffuse) * (white * settings.strength)
    if settings.within is not None:
        glare = glare * torch.tensor(settings.within, device=batch.device) / 255
    diffuse = (batch - (glare if batch.is_floating_point() else glare.round())).relu().to(batch.dtype)
    clipped, soft_mask = (shown >= CLIPPED_FROM).any(1), (found.probability[:, 0] * 255).round().byte()
    guessed = (diffuse != batch).any(1) & (clipped | (found.fill[:, 0] > GUESSED_FROM))
    mask = soft_mask > int(settings.threshold * 255)
    layers = diffuse, batch - diffuse, clipped, guessed, soft_mask, mask, soft_mask / 255
    return TensorResult(*(layer if images.ndim == 4 else layer[0] for layer in layers))
