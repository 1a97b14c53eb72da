"""The frozen DINOv2 backbone, which is never stored with the weights that read it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.errors import ModelError, first_line
from deglare.extras import require_extra
from deglare.networks.base import imagenet_normalised, resized
from deglare.weights.backbone import BACKBONE, backbone_folder

WIDTH, PATCH, STRIDE = 384, 14, 16
LAYERS = (4, 8, 12)
CHANNELS = WIDTH * len(LAYERS)


def load_backbone() -> nn.Module:
    require_extra("torch", "the DINOv2 backbone in PyTorch")
    from transformers import Dinov2Model, logging

    logging.disable_progress_bar()
    folder = backbone_folder()
    try:
        backbone = Dinov2Model.from_pretrained(
            folder, attn_implementation="eager", local_files_only=True, use_safetensors=True
        )
    except Exception as error:  # Transformers and safetensors share no narrower base.
        raise ModelError(f"{folder}: cannot be loaded ({first_line(error)})") from error
    if (backbone.config.hidden_size, backbone.config.num_hidden_layers) != (WIDTH, LAYERS[-1]):
        raise ModelError(f"{folder}: is not {BACKBONE}")
    frozen: nn.Module = backbone
    return frozen.eval().requires_grad_(False)


class Dinov2(nn.Module):
    """Maps N x 3 x H x W pictures to N x `CHANNELS` x H/16 x W/16 layer-normalised tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.model = load_backbone()
        self.register_state_dict_post_hook(_drop_tensors)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_tensors)  # type: ignore[no-untyped-call]

    @torch.no_grad()
    def forward(self, image: Tensor) -> Tensor:
        count, _, height, width = image.shape
        rows, columns = height // STRIDE, width // STRIDE
        small = imagenet_normalised(resized(image, rows * PATCH, columns * PATCH))
        states = self.model(small, output_hidden_states=True).hidden_states
        tokens = torch.cat([functional.layer_norm(states[layer][:, 1:], (WIDTH,)) for layer in LAYERS], 2)
        return tokens.view(count, rows, columns, CHANNELS).permute(0, 3, 1, 2)


def _drop_tensors(_: nn.Module, tensors: dict[str, Tensor], prefix: str, *__: Any) -> None:
    for name in [name for name in tensors if name.startswith(prefix)]:
        del tensors[name]


def _add_tensors(backbone: Dinov2, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
    tensors.update(backbone.model.state_dict(prefix=f"{prefix}model."))
