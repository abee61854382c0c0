"""What a ray caster's paths name, and those things on the device."""

from typing import Any

import warp as wp

from isogym.assets import ArticulationState, BaseArticulation
from isogym.assets.kinematics import Tree, write_link_poses
from isogym.configs import resolve_matching_names
from isogym.rendering.tracer.scenery import Scenery, make_scenery, place_visuals
from isogym.sim import ProxyArray, SimulationContext
from isogym.sim.cloner import prototype_path
from isogym.usd.visuals import STILL, Visual


def _with_ancestors(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(2, len(parts) + 1)]


def find_targets(carrier: BaseArticulation, body: int, patterns: list[str]) -> tuple[bool, list[Visual]]:
    """Whether the patterns name the ground, and the visuals that they name, for rays from `body` of `carrier`."""
    sim, ground = carrier.sim, carrier.sim.model.ground
    if ground and all(f"{each}/".startswith(f"{ground.path}/") for each in patterns):
        return True, []  # without reading the stage's meshes
    owners = [(asset, index) for asset in sim.articulations for index in range(asset.num_bodies)]
    candidates = []
    for visual in (each for each in sim.render_context.visuals if not each.is_site):
        asset, link = (None, STILL) if visual.body == STILL else owners[visual.body]
        names = _with_ancestors(visual.path) + ([f"{asset.prim_path}/{asset.body_names[link]}"] if asset else [])
        if asset is carrier:
            names = [name for name in names if name.startswith(carrier.prim_path) and link != body]
        candidates.append((visual, names))
    of_ground = _with_ancestors(ground.path) if ground else []
    wanted = [ground.path if ground and each.startswith(f"{ground.path}/") else each for each in patterns]
    known = sorted({name for _, names in candidates for name in names}.union(of_ground), key=lambda x: (len(x), x))
    named = set(resolve_matching_names(list(map(prototype_path, wanted)), known, kind="thing that rays can hit")[1])
    return bool(named.intersection(of_ground)), [visual for visual, names in candidates if named.intersection(names)]


@wp.func(inline=True)
def _pose_links(
    env: int,
    carrier: ArticulationState,
    origins: wp.array[wp.vec3],
    robot: ArticulationState,
    tree: Tree,
    scenery: Scenery,
    poses: wp.array2d[wp.transform],
) -> None:
    write_link_poses(env, robot, scenery.origin, tree, poses)


@wp.func(inline=True)
def _copy_nodes(
    env: int,
    carrier: ArticulationState,
    origins: wp.array[wp.vec3],
    nodes: wp.array2d[wp.vec3],
    points: wp.array2d[wp.vec3],
) -> None:
    for node in range(nodes.shape[1]):
        points[env, node] = nodes[env, node]


@wp.func(inline=True)
def _place(
    env: int, carrier: ArticulationState, origins: wp.array[wp.vec3], scenery: Scenery, poses: wp.array2d[wp.transform]
) -> None:
    place_visuals(env, scenery, poses)


class RayTargets:
    """Some visuals, which are put in place whenever `carrier` refreshes, in the envs that are `due`."""

    def __init__(self, carrier: BaseArticulation, visuals: list[Visual], due: ProxyArray | None) -> None:
        sim: SimulationContext = carrier.sim
        by_path = {each.prim_path: each for each in sim.deformables}
        soft = [by_path[path] for path in sim.model.deformables]
        points = sim.zeros(sum(each.num_nodes for each in soft), dtype=wp.vec3)
        poses = sim.zeros(sum(asset.num_bodies for asset in sim.articulations), dtype=wp.transform)
        self.scenery: Any
        self.scenery, self._meshes = make_scenery(sim, visuals, points)
        self.scenery.has_ground = False  # the sensor has a faster way to it
        self.scenery.origin = sim.zeros(dtype=wp.vec3).warp  # poses stay in the env's frame, and keep their precision
        first, keep_fresh = 0, carrier.data.keep_fresh
        for asset in sim.articulations:
            own = slice(first, first := first + asset.num_bodies)
            if any(own.start <= each.body < own.stop for each in visuals):
                keep_fresh(_pose_links, asset.state, asset.data.tree, self.scenery, poses.warp[:, own], when=due)
        for each in (visual for visual in visuals if visual.nodes):
            keep_fresh(_copy_nodes, by_path[each.path].state.nodal_pos, points.warp[:, each.nodes], when=due)
        keep_fresh(_place, self.scenery, poses, when=due)
