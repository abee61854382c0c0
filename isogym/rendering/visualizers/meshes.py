"""Meshes as the viewers take them."""

import functools

import numpy as np
import trimesh
from PIL import Image

from isogym.usd.visuals import Surface, Visual


def body_surface(visual: Visual) -> Surface:
    """In its body's frame."""
    points, triangles, normals, uvs = visual.as_surface()
    return Surface(trimesh.transform_points(points, visual.pose), triangles, normals @ visual.pose[:3, :3].T, uvs)


def deformed_mesh(visual: Visual, nodes: np.ndarray) -> trimesh.Trimesh:
    """Cloth is smooth. Each triangle of a soft body has corners of its own, so that its edges stay sharp."""
    nodes, triangles = np.nan_to_num(nodes), visual.triangles
    if not visual.is_two_sided:
        nodes, triangles = nodes[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)
    return trimesh.Trimesh(nodes, triangles, process=False)


def textured_glb(visual: Visual, color: np.ndarray) -> bytes:
    """A visual that has a texture, in its body's frame, as a binary glTF file. `color`, in bytes, tints it."""
    assert visual.texture
    points, triangles, normals, uvs = body_surface(visual)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(visual.texture.pixels),
        baseColorFactor=[*(color / 255) ** 2.2, visual.opacity],  # glTF's factors are linear
        metallicFactor=0.0,
        roughnessFactor=0.9,
        doubleSided=bool(visual.is_two_sided),
        alphaMode="BLEND" if visual.opacity < 1 else "OPAQUE",
    )
    skin = trimesh.visual.TextureVisuals(uvs, material)
    mesh = trimesh.Trimesh(points, triangles, vertex_normals=normals, visual=skin, process=False)
    return mesh.export(file_type="glb", include_normals=True)


@functools.cache
def unit_surface(kind: str) -> Surface:
    """One of the markers' `KINDS`. It has few triangles, as a scan has hundreds of points."""
    mesh = {
        "sphere": lambda: trimesh.creation.icosphere(2),
        "box": lambda: trimesh.creation.box((2, 2, 2)),
        "cylinder": lambda: trimesh.creation.cylinder(1, 2, sections=16),
        "cone": lambda: trimesh.creation.cone(1, 2, sections=16).apply_translation((0, 0, -1)),
    }[kind]()
    return Visual(kind, "mesh", 0, np.eye(4), (), (), np.array(mesh.vertices), np.array(mesh.faces)).as_surface()
