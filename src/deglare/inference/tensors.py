"""PyTorch tensors in and out. Only a caller who has one makes this module load."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from deglare.errors import ImageError
from deglare.inference.result import Result
from deglare.media.picture import Pixels
from deglare.overlap import overlapped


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


def remove_from_tensor(images: Tensor, remove: Callable[[Pixels], Result]) -> TensorResult:
    if images.ndim not in (3, 4) or not images.numel() or images.shape[-3] > 4:
        shape = tuple(images.shape)
        raise ImageError(f"expected a tensor of shape CxHxW or NxCxHxW with 1 to 4 channels, not {shape}")
    batch = images.detach().reshape(-1, *images.shape[-3:]).movedim(1, 3)
    arrays = (batch.float() if batch.dtype == torch.bfloat16 else batch).cpu().numpy()
    results = list(overlapped(remove, arrays, 2))
    layers = []
    for field in fields(TensorResult):
        layer = torch.stack([torch.from_numpy(getattr(result, field.name)) for result in results])
        layer = layer.movedim(3, 1).to(images.dtype) if layer.ndim == 4 else layer
        layers.append((layer if images.ndim == 4 else layer[0]).to(images.device))
    return TensorResult(*layers)
