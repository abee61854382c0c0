"""`isaaclab.utils.warp`."""

import numpy as np
import torch
import warp as wp
from torch import Tensor

from isogym.sim.arrays import ProxyArray

__all__ = ["ProxyArray", "convert_to_warp_mesh", "raycast_mesh"]

UNSUPPORTED = dict.fromkeys(["raycast_dynamic_meshes", "raycast_single_mesh"], "Use raycast_mesh, or a RayCaster.")


def convert_to_warp_mesh(points: np.ndarray, indices: np.ndarray, device: str) -> wp.Mesh:
    """From vertices `[V, 3]` and triangles `[T, 3]`."""
    corners = wp.array(np.ravel(indices), dtype=wp.int32, device=device)
    return wp.Mesh(wp.array(points, dtype=wp.vec3, device=device), corners)


@wp.kernel(enable_backward=False)
def _cast(
    mesh: wp.uint64,
    starts: wp.array[wp.vec3],
    directions: wp.array[wp.vec3],
    reach: float,
    distances: wp.array[float],
    normals: wp.array[wp.vec3],
    faces: wp.array[int],
) -> None:
    ray = wp.tid()
    hit = wp.mesh_query_ray(mesh, starts[ray], directions[ray], reach)
    if hit.result:
        distances[ray] = hit.t
        normals[ray] = hit.normal
        faces[ray] = hit.face


def raycast_mesh(
    ray_starts: Tensor,
    ray_directions: Tensor,
    mesh: wp.Mesh,
    max_dist: float = 1e6,
    return_distance: bool = False,
    return_normal: bool = False,
    return_face_id: bool = False,
) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:
    """The points that rays `[..., 3]` hit; and if asked, distances, normals and faces. A miss is inf, or face -1."""
    device = wp.device_to_torch(mesh.device)
    starts, directions = (each.to(device, torch.float32).reshape(-1, 3) for each in (ray_starts, ray_directions))
    distances, normals = (torch.full(shape, torch.inf, device=device) for shape in (starts.shape[:1], starts.shape))
    faces = torch.full(starts.shape[:1], -1, dtype=torch.int32, device=device)
    stream = wp.stream_from_torch(device) if mesh.device.is_cuda else None
    inputs = [mesh.id, starts.contiguous(), directions.contiguous(), max_dist, distances, normals, faces]
    wp.launch(_cast, len(starts), inputs, device=mesh.device, stream=stream)
    hits = torch.where(faces[:, None] < 0, torch.inf, starts + distances[:, None] * directions)

    def shaped(values: Tensor) -> Tensor:
        return values.reshape(*ray_starts.shape[:-1], *values.shape[1:]).to(ray_starts.device)

    return (
        shaped(hits),
        shaped(distances) if return_distance else None,
        shaped(normals) if return_normal else None,
        shaped(faces) if return_face_id else None,
    )
