"""What the two path tracers share: Mitsuba 3, and meshes for it."""

from typing import Any

import mitsuba
import numpy as np
from manifold3d import Manifold
from numpy.typing import NDArray

mitsuba.set_variant("scalar_rgb")
mi: Any = mitsuba  # Its classes come into being with the variant.
# It warns of slivers in a mesh, whose normals are replaced anyway.
mi.set_log_level(mi.LogLevel.Error)

Plugin = dict[str, Any]


def bitmap(values: NDArray[Any]) -> Plugin:
    return {"type": "bitmap", "bitmap": mi.Bitmap(np.array(values, np.float32, order="C")), "raw": True}


def make_mesh(solid: Manifold, material: Plugin) -> Any:
    """Smooth within each face and sharp at the edges, with textures projected along the nearest axis."""
    geometry = solid.calculate_normals(min_sharp_angle=35).to_mesh()
    corners = np.asarray(geometry.vert_properties)[np.asarray(geometry.tri_verts)]
    points, normals = corners[..., :3], corners[..., 3:6]
    axis = np.abs(normals.sum(1)).argmax(1)
    across = np.array([[2, 1], [2, 0], [0, 1]])[axis]
    texture_points = np.take_along_axis(points, across[:, None, :], 2) / 2 + 0.5

    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(material)
    count = 3 * len(corners)
    mesh = mi.Mesh(
        "part", count, len(corners), properties, has_vertex_normals=True, has_vertex_texcoords=True
    )
    buffers = mi.traverse(mesh)
    buffers["faces"] = np.arange(count, dtype=np.uint32)
    buffers["vertex_positions"] = points.ravel()
    buffers["vertex_texcoords"] = texture_points.astype(np.float32).ravel()
    buffers.update()
    # New positions make Mitsuba work out normals of its own, so ours go in afterwards.
    buffers["vertex_normals"] = normals.ravel()
    buffers.update()
    return mesh


def develop(light: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * light.clip(0, 1) ** (1 / 2.2)), np.uint8)
