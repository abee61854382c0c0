"""Why a step of `fused` differs from C MuJoCo's. Each cause is shown by taking it away."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pxr import Tf

from isogym.backends.fused import FusedCfg
from isogym.scene import load_scene
from isogym.testing.oracle.twins import Twin, converged_model, draw_states

CAUSES = ("swept", "same points", "exact search")
_LAW = ("dim", "friction", "solref", "solreffriction", "solimp", "includemargin", "geom", "geom1", "geom2")


def listed_contacts(twin: Twin, env: int, origins: dict[str, np.ndarray]) -> Iterator[tuple[int, int, np.ndarray]]:
    """Those that the engine's detection found: the two geoms, then a point, a normal into the first, and a gap."""
    model = twin.model
    geoms = {Tf.MakeValidIdentifier(model.geom(each).name or f"geom_{each}"): each for each in range(model.ngeom)}
    floor = int(np.argmax(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE))
    for island in twin.scene.sim.physics_manager._islands.values():  # type: ignore[attr-defined]
        shapes = [(robot.prim_path, shape) for robot in island.robots for shape in robot.model.shapes]
        ids = [*(geoms.get(shape.path.rpartition("/")[2], -1) for _, shape in shapes), floor]
        for meetings in (each.meetings for each in island._detections):
            for slot in range(meetings.count.numpy()[env]):
                first, second = meetings.shapes.numpy()[env, slot]
                for hit in meetings.hits.numpy()[env, slot, : meetings.hit_count.numpy()[env, slot]]:
                    yield ids[first], ids[second], np.hstack([hit[:3] + origins[shapes[first][0]][env], hit[3:7]])


def with_contacts(model: Any, start: Any, ours: list[tuple[int, int, np.ndarray]]) -> np.ndarray:
    """MuJoCo's velocity after a step, with our points for each pair of geoms that both engines find in touch."""
    data, found = copy.copy(start), copy.copy(start)
    mujoco.mj_forward(model, found)
    theirs = {frozenset(each.geom.tolist()): each for each in found.contact}
    ours = [each for each in ours if frozenset(each[:2]) in theirs]
    flags = model.opt.disableflags
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    mujoco.mj_fwdPosition(model, data)
    model.opt.disableflags = flags
    for each in found.contact:
        if all(set(each.geom.tolist()) != {first, second} for first, second, _ in ours):
            mujoco.mj_addContact(model, data, each)
    for first, second, hit in ours:
        contact, law = mujoco.MjContact(), theirs[frozenset((first, second))]
        for name in _LAW:
            setattr(contact, name, getattr(law, name))
        normal = hit[3:6] * (1.0 if law.geom2 == first else -1.0)
        is_on_plane = model.geom_type[law.geom1] == mujoco.mjtGeom.mjGEOM_PLANE
        across = np.cross(normal, law.frame[3:6] if is_on_plane else np.eye(3)[1 if abs(normal[1]) < 0.5 else 2])
        across /= np.linalg.norm(across)
        contact.pos, contact.dist, contact.frame = hit[:3], hit[6], [*normal, *np.cross(across, normal), *across]
        contact.flex = contact.elem = contact.vert = [-1, -1]
        mujoco.mj_addContact(model, data, contact)
    for stage in ("makeConstraint", "island", "projectConstraint", "transmission", "fwdVelocity", "step2"):
        getattr(mujoco, f"mj_{stage}")(model, data)
    return data.qvel


def amended(path: Path, count: int, seed: int) -> dict[str, Any]:
    """Each state's error once the sweeps have converged, and then once MuJoCo has the engine's contact points, or
    else finds its own by a native search that has converged too."""
    model, physics = converged_model(path), load_scene(path, 1, device="cpu").sim.cfg.physics
    assert isinstance(physics, FusedCfg)
    states = draw_states(model, count, seed)
    twin = Twin(load_scene(path, count, physics.replace(iterations=5000, tolerance=1e-7), "cpu"), model)
    twin.write(states)
    for data, qpos, qvel in zip(states, *twin.state(), strict=True):
        data.qpos, data.qvel = qpos, qvel
    origins = {each.prim_path: each.data.root_pose.numpy()[:, :3].copy() for each in twin.scene.sim.articulations}
    swept, errors = twin.step_both(states)[1], []
    for env, (data, ours) in enumerate(zip(states, twin.state()[1], strict=True)):
        theirs = with_contacts(model, data, list(listed_contacts(twin, env, origins)))
        errors.append(float(np.abs(ours - theirs).max() / np.abs(theirs - data.qvel).max()))
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_NATIVECCD)
    model.opt.ccd_tolerance, model.opt.ccd_iterations = 1e-10, 500
    twin.scene.reset()
    found = swept, swept if physics.integrator == "rk4" else errors, twin.step_both(states)[1]
    return {name: [*map(float, each)] for name, each in zip(CAUSES, found, strict=True)}
