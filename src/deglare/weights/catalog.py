"""The shipped models, and how a name or a path leads to a model's files."""

import os
from dataclasses import dataclass
from pathlib import Path

from deglare.errors import ModelError
from deglare.extras import require_extra

DEFAULT = "fast"
RUN_WEIGHTS = "weights.safetensors"
RUN_GRAPH = "model.onnx"


@dataclass(frozen=True)
class ShippedModel:
    name: str
    summary: str
    recipe: str
    terms: str
    extra: str | None = None
    """What it needs beyond the plain install. Such a model has no ONNX graph."""


SHIPPED = {
    model.name: model
    for model in (
        ShippedModel(
            name="fast",
            summary="The default. A small detector and restorer, for colour and gray pictures.",
            recipe="fast",
            terms="MIT. Some of its training photos are for research only: see docs/models.md.",
        ),
        ShippedModel(
            name="best",
            summary="Detects with DINOv2, and finds more. Slower; needs the 'best' extra and one download.",
            recipe="best",
            terms="As fast. Its backbone, facebook/dinov2-small, is Apache 2.0.",
            extra="best",
        ),
        ShippedModel(
            name="mspat",
            summary="Karacan's multi-scale patch attention transformer, at reduced size. For research.",
            recipe="mspat-small",
            terms="MIT. It saw some of fast's photos.",
        ),
        ShippedModel(
            name="attention-gan",
            summary="Xu et al.'s attention GAN, at reduced size. Only for grayscale metal parts.",
            recipe="attention-gan-final",
            terms="MIT. It saw only rendered parts.",
        ),
    )
}


@dataclass(frozen=True)
class ModelFiles:
    """At least one of the two is there."""

    weights: Path | None
    """Safetensors, for PyTorch."""
    graph: Path | None
    """ONNX, for ONNX Runtime."""


def locate(model: str | os.PathLike[str]) -> ModelFiles:
    """Find a shipped model by name, or else a training run, a `.safetensors` or an `.onnx` file by path."""
    if isinstance(model, str) and model in SHIPPED:
        shipped = Path(__file__).with_name(f"{model}.safetensors")
        if extra := SHIPPED[model].extra:
            require_extra(extra, f"the model {model!r}")
        return ModelFiles(shipped, None if extra else shipped.with_suffix(".onnx"))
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
