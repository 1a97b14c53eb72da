"""The frozen DINOv2 backbone, which is never stored with the weights that read it."""

import os
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.errors import ModelError
from deglare.extras import require_extra
from deglare.networks.base import imagenet_normalised, resized

BACKBONE, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FOLDER_VARIABLE = "DEGLARE_BACKBONE"
WIDTH, PATCH, STRIDE = 384, 14, 16
LAYERS = (4, 8, 12)
CHANNELS = WIDTH * len(LAYERS)


def load_backbone() -> nn.Module:
    """From the user's folder, else from the hub's cache. The network is used only to fill that cache."""
    require_extra("best", "the DINOv2 backbone")
    from transformers import Dinov2Model, logging

    logging.disable_progress_bar()
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder and not os.path.isfile(os.path.join(folder, "config.json")):
        raise ModelError(f"{FOLDER_VARIABLE}={folder}: is not a folder with the config.json of {BACKBONE}")
    for offline in (True,) if folder else (True, False):
        try:
            backbone = Dinov2Model.from_pretrained(
                folder or BACKBONE,
                revision=REVISION,
                attn_implementation="eager",
                local_files_only=offline,
                use_safetensors=True,
            )
        except Exception as error:  # The hub, its HTTP client and safetensors share no narrower base.
            cause = error
            continue
        if (backbone.config.hidden_size, backbone.config.num_hidden_layers) != (WIDTH, LAYERS[-1]):
            raise ModelError(f"{folder}: is not {BACKBONE}")
        frozen: nn.Module = backbone
        return frozen.eval().requires_grad_(False)
    advice = "" if folder else f"; go online once, or set {FOLDER_VARIABLE} to a folder that holds it"
    raise ModelError(
        f"{folder or BACKBONE}: cannot be loaded ({str(cause).splitlines()[0]}){advice}"
    ) from cause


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
