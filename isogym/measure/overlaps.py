"""How far a scene's colliders lie within each other, as C MuJoCo's collision detection finds it."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import RigidTransform, Rotation

from isogym.envs import mdp
from isogym.envs.managers import SceneEntityCfg
from isogym.errors import UnsupportedError
from isogym.model import Shape

_PRIMITIVES = ("sphere", "capsule", "cylinder", "box")


class Overlaps:
    """Between the primitives and hulls of an env's robots and objects that can touch. The ground is left out."""

    def __init__(self, env: Any) -> None:
        self._env, self._assets = env, env.sim.articulations
        self._twins: dict[tuple[float, ...], tuple[Any, Any]] = {}
        firsts = np.cumsum([0, *(len(asset.model.shapes) for asset in self._assets)])
        touching = env.sim.model.touching_pairs()
        self._pairs = [(firsts[a] + i, firsts[b] + j) for (a, b), own in touching.items() for i, j in own]
        self._owners = [index for index, asset in enumerate(self._assets) for _ in asset.model.shapes]
        self._names = {id(env.scene[name]): name for name in env.scene.keys()}  # noqa: SIM118
        self._titles = {both: " and ".join(self._names[id(self._assets[i])] for i in both) for both in touching}

    def depths(self) -> dict[str, np.ndarray]:
        """Each env's deepest overlap now, m, for each two entities that can touch, as "robot and cube"."""
        poses = np.concatenate([self._shape_poses(asset) for asset in self._assets if asset.model.shapes], axis=1)
        scales = np.stack([asset.data.scale.numpy() for asset in self._assets], axis=1)
        depths = {title: np.zeros(len(poses)) for title in self._titles.values()}
        for env, (own, scale) in enumerate(zip(poses, map(tuple, scales.tolist()), strict=True)):
            model, data = self._twins.get(scale) or self._twins.setdefault(scale, self._twin(scale))
            data.qpos[:] = own.ravel()
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            for geoms, distance in zip(data.contact.geom, data.contact.dist, strict=True):
                deepest = depths[self._titles[self._owners[min(geoms)], self._owners[max(geoms)]]]
                deepest[env] = max(deepest[env], -distance)
        return depths

    def _shape_poses(self, asset: Any) -> np.ndarray:
        """`[N, shapes, 7]`, in the env's frame, with MuJoCo's order of a quaternion."""
        # Asking `asset.data` would add them to every step, which would then be compiled anew.
        links = self._env.call_term(mdp.body_pose_w, asset_cfg=SceneEntityCfg(self._names[id(asset)]))
        links, poses = links.reshape(self._env.num_envs, -1, 7).double().cpu().numpy(), []
        for shape in asset.model.shapes:
            link, own = links[:, shape.body], RigidTransform.from_matrix(shape.pose)
            turn = Rotation.from_quat(link[:, 3:])
            place = link[:, :3] + turn.apply(own.translation) * asset.data.scale.numpy()[:, None]
            poses.append(np.hstack([place, (turn * own.rotation).as_quat(scalar_first=True)]))
        return np.stack(poses, axis=1)

    def _twin(self, scales: tuple[float, ...]) -> tuple[Any, Any]:
        """Each shape is a free body."""
        spec = mujoco.MjSpec()
        shapes = [shape for asset in self._assets for shape in asset.model.shapes]
        for index, (shape, owner) in enumerate(zip(shapes, self._owners, strict=True)):
            _add_shape(spec, str(index), shape, scales[owner])
        for first, second in self._pairs:
            spec.add_pair(geomname1=str(first), geomname2=str(second))
        model = spec.compile()
        return model, mujoco.MjData(model)


def _add_shape(spec: Any, name: str, shape: Shape, scale: float) -> None:
    body = spec.worldbody.add_body()
    body.add_freejoint()
    geom = body.add_geom(name=name, contype=0, conaffinity=0, mass=1.0)
    if shape.kind in _PRIMITIVES:
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
        geom.size[: len(shape.size)] = np.multiply(shape.size, scale)
    elif shape.kind == "hull":
        spec.add_mesh(name=name, uservert=(shape.corners() * scale).ravel())
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, name
    else:
        raise UnsupportedError(
            f"Overlaps are measured between primitives and hulls, and {shape.path} is a {shape.kind}."
        )
