"""Remove glare from a collection with Ray Data: python examples/ray_data.py PHOTOS RESULTS

Only paths pass through Ray, so each result keeps its name, format and tags. Every node must see both folders.
"""

import sys
from pathlib import Path

import deglare
from deglare.batch.plan import plan
from deglare.batch.products import diffuse_pictures
from deglare.media.images import read_picture


def rows_for(photos, results):
    """As the command does, this refuses to overwrite a file."""
    jobs = plan([photos], [diffuse_pictures(str(results))])
    if conflicts := [job.conflict for job in jobs if job.conflict]:
        sys.exit("\n".join(conflicts))
    return [{"source": str(job.source), "target": str(job.outputs[0][1])} for job in jobs]


class Deglare:
    """Each of Ray's workers has one core and makes one of these, and so loads the model once."""

    def __init__(self):
        self.remover = deglare.Remover("fast", threads=1)

    def __call__(self, row):
        picture = read_picture(Path(row["source"]))
        result = self.remover(picture)
        diffuse_pictures(row["target"]).write(picture, result, Path(row["target"]))
        return {**row, "glare_share": result.mask.mean()}


if __name__ == "__main__":
    import ray

    rows = rows_for(*(Path(argument).absolute() for argument in sys.argv[1:]))
    for row in ray.data.from_items(rows).map(Deglare).iter_rows():
        print(f"{row['target']}: {row['glare_share']:.1%} glare")
