"""Optional parts of the install."""

from importlib.util import find_spec

from deglare.errors import MissingExtraError

MODULES = {
    "train": ("torch", "accelerate", "safetensors", "tensorboard", "onnx", "onnxscript"),
    "torch": ("torch", "safetensors", "transformers"),
    "best": ("huggingface_hub",),
    "render": ("mitsuba", "manifold3d"),
    "video": ("av",),
    "web": ("starlette", "uvicorn", "python_multipart"),
    "heic": ("pi_heif",),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: in a clone of deglare, run pip install '.[{extra}]'"
        )
