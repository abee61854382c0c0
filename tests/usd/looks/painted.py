"""Images, scenes and a sampler for the tests of looks."""

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from isogym.usd import FileCfg, SceneFileCfg
from isogym.usd.inspection import load_file
from isogym.usd.visuals import parse_visuals
from isogym.usd.whole_files import WholeFile


def ramp(path, blue=0, size=64):
    """An image whose red is u and whose green is v."""
    along = np.rint(255 * (np.arange(size) + 0.5) / size)
    pixels = np.stack(np.broadcast_arrays(along[None], along[::-1, None], blue), axis=2).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def sampled(texture, uvs):
    """Bilinear and repeating, from 0 to 1."""
    height, width, _ = texture.pixels.shape
    places = [(1 - uvs[:, 1]) * height - 0.5, uvs[:, 0] * width - 0.5]
    planes = texture.pixels.transpose(2, 0, 1) / 255
    return np.stack([map_coordinates(each, places, order=1, mode="grid-wrap") for each in planes], axis=1)


def spots(visual, count=200):
    """Random points on it, in its body's frame, with the normal and the colour at each."""
    rng, (points, triangles) = np.random.default_rng(0), visual.as_mesh()
    corners = points[triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen, weights = rng.choice(len(areas), count, p=areas / areas.sum()), rng.dirichlet(np.ones(3), count)[..., None]
    own, normals = ((each[chosen] * weights).sum(1) for each in (corners, visual.normals))
    colors = np.tile(visual.color, (count, 1))
    if visual.texture:
        uvs = visual.projection.uvs(own[:, None])[:, 0] if visual.projection else (visual.uvs[chosen] * weights).sum(1)
        colors = colors * sampled(visual.texture, uvs)
    return own @ visual.pose[:3, :3].T + visual.pose[:3, 3], normals @ visual.pose[:3, :3].T, colors


def whole(path, **options):
    """The stage and the model of a file that is the scene."""
    file = WholeFile.open(SceneFileCfg(path, **options))
    return file.stage, file.model


def robot_visuals(path, **options):
    return parse_visuals(*load_file(FileCfg(path, **options)))
