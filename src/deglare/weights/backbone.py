"""Finding the DINOv2 backbone, which is never shipped or stored with the weights that read it."""

import os
from pathlib import Path

from deglare.errors import ModelError, first_line
from deglare.extras import require_extra

BACKBONE, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FOLDER_VARIABLE = "DEGLARE_BACKBONE"
TENSORS = "model.safetensors"
FILES = ("config.json", TENSORS)


def require_backbone(purpose: str) -> None:
    if not os.environ.get(FOLDER_VARIABLE):
        require_extra("best", purpose)


def backbone_folder() -> Path:
    """The user's folder, else the hub's cache. The network is used only to fill that cache."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        if not _is_complete(Path(folder)):
            raise ModelError(
                f"{FOLDER_VARIABLE}={folder}: is not a folder with the {' and '.join(FILES)} of {BACKBONE}"
            )
        return Path(folder)
    require_backbone("the DINOv2 backbone")
    from huggingface_hub.constants import HF_HUB_CACHE

    # The hub's client takes longer to import than the backbone takes to load.
    cached = Path(HF_HUB_CACHE, f"models--{BACKBONE.replace('/', '--')}", "snapshots", REVISION)
    return cached if _is_complete(cached) else _download()


def _is_complete(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in FILES)


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(BACKBONE, name, revision=REVISION) for name in FILES]
    except Exception as error:  # The hub and its HTTP client share no narrower base.
        raise ModelError(
            f"{BACKBONE}: cannot be loaded ({first_line(error)}); "
            f"go online once, or set {FOLDER_VARIABLE} to a folder that holds it"
        ) from error
    return Path(paths[0]).parent
