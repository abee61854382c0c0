"""What the stage looks like: the shapes that ride on the model's bodies, the ground and the lights."""

import itertools

import numpy as np
from pxr import Usd, UsdLux

from isogym.model import ArticulationModel, SceneModel
from isogym.usd.alternatives import alternatives_of
from isogym.usd.attributes import authored, inherited, prims_under
from isogym.usd.faces import read_mesh  # noqa: F401  (released here)
from isogym.usd.files import LOOKS
from isogym.usd.frames import world_pose
from isogym.usd.joints import owning_body
from isogym.usd.looks.authoring import DRAWN_HALF_SIZES
from isogym.usd.looks.lights import Lighting, add_light, expose
from isogym.usd.looks.textures import Look
from isogym.usd.looks.visual import STILL, Surface, Visual  # noqa: F401
from isogym.usd.mjc.bodies import SEPARATE
from isogym.usd.scenery import WHOLE_FILE
from isogym.usd.visuals.makers import makers_visuals
from isogym.usd.visuals.reader import DEFAULT_COLOR, SOLID_TYPES, LookReader, is_visible  # noqa: F401  (likewise)
from isogym.usd.visuals.reader import parse_shape as parse_visual  # noqa: F401

Places = dict[str, tuple[int, np.ndarray]]
"""By the path of a link's prim: the body that it is part of, and its pose in that body."""


def parse_visuals(stage: Usd.Stage, model: SceneModel) -> list[Visual]:
    """All that is seen but the ground. Scenery outside the robots stands at the same place in every env.

    It decodes no texture and computes no normal. It warns once of all that the stage has and that is not drawn.
    """
    reader, first = LookReader(), 0
    visuals = _visuals_under(stage.GetPseudoRoot(), _places(model), model, reader)
    for robot in model.articulations.values():
        if robot.alternatives:
            _add_alternatives(visuals, stage, robot, first, model, reader)
        first += len(robot.bodies)
    counts = [len(each.points) for each in model.deformables.values()]
    firsts = dict(zip(model.deformables, itertools.accumulate(counts, initial=0), strict=False))
    for visual in (each for each in visuals if each.path in model.deformables):
        if visual.projection:  # so that the texture moves with the surface
            visual.uvs, visual.projection = visual.projection.uvs(visual.points[visual.triangles]), None
        visual.points, visual.pose, visual.stated_normals = model.deformables[visual.path].points, np.eye(4), None
        visual.nodes = slice(firsts[visual.path], firsts[visual.path] + len(visual.points))
    reader.warn()
    return visuals


def parse_ground_look(stage: Usd.Stage, model: SceneModel) -> Look | None:
    """How the ground looks, or None if the stage does not say. A texture has a planar projection in the env's frame."""
    prim, reader = model.ground and stage.GetPrimAtPath(model.ground.path), LookReader()
    look = reader.ground_look(prim) if prim else None
    reader.warn()
    return look


def parse_ground_edges(stage: Usd.Stage, model: SceneModel) -> np.ndarray:
    """`[K, 4]`: the ground is drawn where `|a x + b y + c| <= d` for each row `(a, b, c, d)`, in the env's frame.

    Only the floor of an MJCF file has any. `d` is 0 if that is hidden.
    """
    prim = model.ground and stage.GetPrimAtPath(model.ground.path)
    if not prim or (half_sizes := authored(prim, DRAWN_HALF_SIZES)) is None:
        return np.zeros((0, 4))
    pose, scale = world_pose(prim)
    axes = pose[:2, :2].T
    edges = np.column_stack([axes, -axes @ pose[:2, 3], np.abs(scale[:2]) * half_sizes])
    return edges[np.isfinite(edges[:, 3])]


def parse_lighting(stage: Usd.Stage, model: SceneModel) -> Lighting:
    """The stage's lights and sky. Those of an MJCF file count only if the whole file is the scene."""
    lighting, places = Lighting(), _places(model)
    for prim in prims_under(stage.GetPseudoRoot()):
        if not (prim.HasAPI(UsdLux.LightAPI) and is_visible(prim)):
            continue
        is_a_robots = inherited(prim, SEPARATE, False) and not inherited(prim, WHOLE_FILE, False)
        if not is_a_robots and (place := _place_of(prim, places, model)):
            add_light(lighting, prim, *place)
    expose(lighting)
    return lighting


def _places(model: SceneModel) -> Places:
    bodies = [body for robot in model.articulations.values() for body in robot.bodies]
    return {path: (index, pose) for index, body in enumerate(bodies) for path, pose in body.prim_poses.items()}


def _place_of(prim: Usd.Prim, places: Places, model: SceneModel) -> tuple[int, np.ndarray] | None:
    """Its body, and the pose that leads from the world into that. None for the scenery of a robot's own file."""
    if owner := owning_body(prim):
        body, pose = places[str(owner.GetPath())]
        return body, pose @ np.linalg.inv(world_pose(owner)[0])
    return None if any(prim.GetPath().HasPrefix(path) for path in model.articulations) else (STILL, np.eye(4))


def _visuals_under(root: Usd.Prim, places: Places, model: SceneModel, reader: LookReader) -> list[Visual]:
    dressed: dict[str, list[Visual]] = {}
    for prim in prims_under(root):
        if not prim.IsPseudoRoot() and authored(prim, LOOKS) and is_visible(prim):
            dressed |= makers_visuals(prim, reader)
    visuals = []
    for prim in reader.shapes_under(root):
        is_ground, owner = model.ground and model.ground.path == str(prim.GetPath()), owning_body(prim)
        if not is_ground and not (owner and str(owner.GetPath()) in dressed):
            visuals += reader.visuals(prim, *place) if (place := _place_of(prim, places, model)) else []
    for link, taken in dressed.items():
        for visual in taken:
            visual.body, visual.pose = places[link][0], places[link][1] @ visual.pose
        visuals += taken
    return visuals


def _add_alternatives(
    visuals: list[Visual],
    stage: Usd.Stage,
    robot: ArticulationModel,
    first_body: int,
    model: SceneModel,
    reader: LookReader,
) -> None:
    count, bodies = len(robot.alternatives) + 1, {body.path: first_body + n for n, body in enumerate(robot.bodies)}
    links = {index: path for path, index in bodies.items()}
    for visual in visuals:
        if visual.body in links:
            visual.turn = 0, count
    with alternatives_of(stage.GetPrimAtPath(robot.path)) as roots:
        for number, (root, other) in enumerate(zip(roots, robot.alternatives, strict=True), start=1):
            places = {
                path: (bodies[body.path], pose) for body in other.bodies for path, pose in body.prim_poses.items()
            }
            for visual in _visuals_under(root, places, model, reader):
                if visual.body != STILL:
                    visual.path = f"{links[visual.body]}/alternative_{number}{visual.path.removeprefix(other.path)}"
                    visual.turn = number, count
                    visuals.append(visual)
