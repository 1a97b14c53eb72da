"""The network behind `best`: `FillNet`, told by a frozen DINOv2 what it is looking at."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from deglare.errors import ModelError, OptionError
from deglare.extras import require_extra
from deglare.networks.base import Network, Prediction
from deglare.networks.fill_net import FillNet, Residual

BACKBONE = "facebook/dinov2-small"
FOLDER_VARIABLE = "DEGLARE_BACKBONE"
WIDTH, PATCH, STRIDE = 384, 14, 16
LAYERS = (4, 8, 12)
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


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
                folder or BACKBONE, local_files_only=offline, use_safetensors=True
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


class DinoHead(FillNet):
    """The part that is trained. It must be given the backbone's features as `hints`."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__(widths, blocks)
        self.reader = nn.Sequential(
            nn.BatchNorm2d(WIDTH * len(LAYERS), affine=False),
            nn.Dropout2d(0.1),
            nn.Conv2d(WIDTH * len(LAYERS), widths[-1], 1, bias=False),
            nn.BatchNorm2d(widths[-1]),
        )
        self.mixer = Residual(widths[-1])
        # Both start near silent, so that training can go on from a `FillNet`.
        nn.init.constant_(self.reader.get_parameter("3.weight"), 0.1)
        nn.init.constant_(self.mixer.get_parameter("second.1.weight"), 0.05)

    def _inform(self, features: Tensor, hints: Tensor | None) -> Tensor:
        informed: Tensor = self.mixer(features + self.reader(hints))
        return informed


class DinoFillNet(DinoHead):
    """If `paired`, the mean of two heads. Trained apart, they seldom take the same white thing for glare."""

    architecture = "dino-fill-net"

    def __init__(
        self,
        widths: Sequence[int] = (16, 32, 64, 96),
        blocks: Sequence[int] = (0, 1, 1, 2),
        paired: bool = False,
    ) -> None:
        super().__init__(widths, blocks)
        self.config |= {"paired": True} if paired else {}
        # Attention costs the square of a tile's area.
        self.needs = replace(self.needs, tile=640, context=64)
        self.backbone = load_backbone()
        self.partner = DinoHead(widths, blocks) if paired else None
        self.register_state_dict_post_hook(_drop_backbone)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_backbone)  # type: ignore[no-untyped-call]

    def forward(self, image: Tensor, hints: Tensor | None = None) -> Prediction:
        hints = self.hints(image) if hints is None else hints
        own = super().forward(image, hints)
        if self.partner is None:
            return own
        return Prediction(*((a + b) / 2 for a, b in zip(own, self.partner(image, hints), strict=True)))

    @torch.no_grad()
    def hints(self, image: Tensor) -> Tensor:
        count, _, height, width = image.shape
        rows, columns = height // STRIDE, width // STRIDE
        mean, deviation = image.new_tensor(IMAGENET).view(2, 3, 1, 1)
        small = functional.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        states = self.backbone((small - mean) / deviation, output_hidden_states=True).hidden_states
        tokens = torch.cat([functional.layer_norm(states[layer][:, 1:], (WIDTH,)) for layer in LAYERS], 2)
        return tokens.view(count, rows, columns, -1).permute(0, 3, 1, 2)


def pair(*networks: Network) -> DinoFillNet:
    """Two models of one head each, as one model."""
    first, second = networks[0], networks[-1]
    alike = all(isinstance(each, DinoFillNet) and each.partner is None for each in networks)
    if len(networks) != 2 or not alike or first.config != second.config:
        raise OptionError("give --from once, or twice with two unpaired models that read DINOv2")
    paired = DinoFillNet(**first.config, paired=True)
    paired.load_state_dict(first.state_dict() | second.state_dict(prefix="partner."))
    return paired


def _drop_backbone(_: nn.Module, tensors: dict[str, Tensor], prefix: str, *__: Any) -> None:
    for name in [name for name in tensors if name.startswith(f"{prefix}backbone.")]:
        del tensors[name]


def _add_backbone(network: DinoFillNet, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
    tensors.update(network.backbone.state_dict(prefix=f"{prefix}backbone."))
