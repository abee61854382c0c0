"""`SimulationCfg(use_fabric=False)`: the stage follows the simulation."""

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from isogym.model import SceneModel, pose_matrix
from isogym.usd.frames import world_pose


def write_poses(stage: Usd.Stage, scene: SceneModel, poses: np.ndarray) -> None:
    """Move each link's prim, and those of links merged into it, to `poses`: `[bodies, 7]`, in the env's frame."""
    bodies = [body for robot in scene.articulations.values() for body in robot.bodies]
    targets = {
        Sdf.Path(path): pose_matrix(pose[:3], pose[3:]) @ offset
        for body, pose in zip(bodies, poses, strict=True)
        for path, offset in body.prim_poses.items()
        if np.isfinite(pose).all()
    }
    for path in sorted(targets):  # a prim comes after its parent, whose new pose it needs
        if link := UsdGeom.Xformable(stage.GetPrimAtPath(path)):
            in_world = targets[path] @ np.diag([*world_pose(link.GetPrim())[1], 1.0])
            parent = link.ComputeParentToWorldTransform(Usd.TimeCode.Default())
            link.MakeMatrixXform().Set(Gf.Matrix4d(in_world.T.copy()) * parent.GetInverse())


def write_points(stage: Usd.Stage, scene: SceneModel, points: np.ndarray) -> None:
    """Give each deformable's mesh its part of `points`: `[nodes, 3]`, in the env's frame."""
    for path, soft in scene.deformables.items():
        own, points = np.split(points, [len(soft.points)])
        mesh = UsdGeom.Mesh(stage.GetPrimAtPath(path))
        pose, scale = world_pose(mesh.GetPrim())
        mesh.GetPointsAttr().Set(Vt.Vec3fArray.FromNumpy((own - pose[:3, 3]) @ pose[:3, :3] / scale))
