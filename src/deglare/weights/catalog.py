"""The shipped models, and how a name or a path leads to a model's files."""

import os
from dataclasses import dataclass
from pathlib import Path

from deglare.errors import ModelError
from deglare.weights.backbone import TENSORS, backbone_folder, require_backbone

DEFAULT = "fast"
RUN_WEIGHTS = "weights.safetensors"
RUN_GRAPH = "model.onnx"


@dataclass(frozen=True)
class ShippedModel:
    name: str
    summary: str
    recipe: str
    terms: str
    guided: bool = False
    has_backbone: bool = False


SHIPPED = {
    model.name: model
    for model in (
        ShippedModel(
            name="fast",
            summary="The default. A small detector and restorer, for colour and gray pictures.",
            recipe="fast",
            terms="MIT. Some of its training photos are for research only: see docs/models.md.",
            guided=True,
        ),
        ShippedModel(
            name="best",
            summary="Detects with DINOv2, and finds more. Slower; needs the 'best' extra and one download.",
            recipe="best",
            terms="As fast. Its backbone, facebook/dinov2-small, is Apache 2.0.",
            guided=True,
            has_backbone=True,
        ),
        ShippedModel(
            name="mspat",
            summary="Karacan's multi-scale patch attention transformer, at reduced size. For research.",
            recipe="mspat-small",
            terms="MIT. It saw some of fast's photos.",
        ),
        ShippedModel(
            name="attention-gan",
            summary="Xu et al.'s attention GAN, reduced and modified. Only for grayscale metal parts.",
            recipe="attention-gan-final",
            terms="MIT. It saw only rendered parts.",
        ),
    )
}


@dataclass(frozen=True)
class ModelFiles:
    """At least one of `weights` and `graph` is there."""

    weights: Path | None
    """Safetensors, for PyTorch."""
    graph: Path | None
    """ONNX, for ONNX Runtime."""
    shipped: ShippedModel | None = None

    @property
    def stages(self) -> list[Path]:
        """The graph cut into its detector and its restorer, if it is shipped so."""
        if not (self.graph and self.shipped and self.shipped.guided):
            return []
        return [self.graph.with_suffix(f".{stage}.onnx") for stage in ("detector", "restorer")]

    def lenders(self) -> list[Path]:
        """The files from which its graphs borrow their tensors. The backbone is fetched if need be."""
        if not (self.weights and self.shipped):
            return []
        return [self.weights, backbone_folder() / TENSORS] if self.shipped.has_backbone else [self.weights]


def locate(model: str | os.PathLike[str]) -> ModelFiles:
    """Find a shipped model by name, or else a training run, a `.safetensors` or an `.onnx` file by path."""
    if isinstance(model, str) and model in SHIPPED:
        if SHIPPED[model].has_backbone:
            require_backbone(f"the model {model!r}")
        stem = Path(__file__).with_name(model)
        return ModelFiles(stem.with_suffix(".safetensors"), stem.with_suffix(".onnx"), SHIPPED[model])
    path = Path(model)
    if path.is_dir():
        weights, graph = (file if file.is_file() else None for file in (path / RUN_WEIGHTS, path / RUN_GRAPH))
        if not (weights or graph):
            raise ModelError(f"{path}: not a training run (it has no {RUN_WEIGHTS} or {RUN_GRAPH})")
        return ModelFiles(weights, graph)
    if not path.is_file():
        raise ModelError(
            f"unknown model {str(model)!r}: give {', '.join(SHIPPED)} or the path of a training run"
        )
    match path.suffix.lower():
        case ".safetensors":
            return ModelFiles(path, None)
        case ".onnx":
            return ModelFiles(None, path)
    raise ModelError(f"{path}: a model file must be .safetensors or .onnx")


def locate_weights(model: str) -> Path:
    weights = locate(model).weights
    if weights is None:
        raise ModelError(f"{model}: has no .safetensors weights, which PyTorch needs")
    return weights
