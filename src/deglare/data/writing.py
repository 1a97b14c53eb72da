"""Writing the pictures of a made data set."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deglare.errors import OutputError
from deglare.files import atomic_path
from deglare.media.pillow import encode


def check_unused(*folders: Path) -> None:
    for folder in folders:
        if any(folder.glob("*")):
            raise OutputError(f"{folder}: is not empty; write into a new folder")


def write_png(pixels: NDArray[np.uint8], path: Path) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(encode(Image.fromarray(pixels), "PNG", compress_level=1))
