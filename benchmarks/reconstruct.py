"""COLMAP's sparse model of a folder of pictures, as JSON.

Usage: python benchmarks/reconstruct.py IMAGES F,CX,CY RESULT.json [MASKS]

It is a process of its own, because pycolmap breaks Pillow's PNG writer.
"""

import json
import sys
import tempfile
from pathlib import Path

import pycolmap


def reconstruct(images: Path, camera: str, masks: str, scratch: Path) -> dict[str, object]:
    """The largest model. One thread and a fixed seed make it repeatable."""
    database = scratch / "database"
    pycolmap.set_random_seed(0)
    pycolmap.extract_features(
        database,
        images,
        camera_mode=pycolmap.CameraMode.SINGLE,
        reader_options={"camera_model": "SIMPLE_PINHOLE", "camera_params": camera, "mask_path": masks},
        extraction_options={"num_threads": 1},
    )
    pycolmap.match_exhaustive(
        database, matching_options={"num_threads": 1}, verification_options={"ransac": {"random_seed": 0}}
    )
    options = {"num_threads": 1, "random_seed": 0, "ba_refine_focal_length": False, "extract_colors": False}
    models = pycolmap.incremental_mapping(database, images, scratch, options)
    model = max(models.values(), key=lambda each: each.num_reg_images(), default=pycolmap.Reconstruction())
    return {
        "poses": {
            image.name: image.cam_from_world().matrix().tolist()
            for image in model.images.values()
            if image.has_pose
        },
        "points": [point.xyz.tolist() for point in model.points3D.values()],
    }


if __name__ == "__main__":
    images, camera, result, *masks = sys.argv[1:]
    pycolmap.logging.minloglevel = pycolmap.logging.ERROR
    with tempfile.TemporaryDirectory() as scratch:
        Path(result).write_text(json.dumps(reconstruct(Path(images), camera, "".join(masks), Path(scratch))))
