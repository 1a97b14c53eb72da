"""Remove glare from a collection with Ray Data: python examples/ray_data.py PHOTOS RESULTS

Ray decodes and writes the pictures, so the results are PNG files without the originals' tags.
"""

import sys
from pathlib import Path

import ray

import deglare


class Deglare:
    """Each of Ray's workers makes one of these, and so loads the model once."""

    def __init__(self):
        self.remover = deglare.Remover("fast")

    def __call__(self, row):
        result = self.remover(row["image"])
        return {"image": result.diffuse, "source": row["path"], "glare_share": result.mask.mean()}


if __name__ == "__main__":
    photos, results = (str(Path(argument).absolute()) for argument in sys.argv[1:])
    pictures = ray.data.read_images(photos, mode="RGB", include_paths=True)
    pictures.map(Deglare).write_images(results, column="image")
