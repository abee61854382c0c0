"""Planes, height fields, concave meshes and ellipsoids, against support functions, closed forms and C MuJoCo."""

import contextlib
import itertools

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull, Delaunay
from scipy.spatial.transform import Rotation

from isogym.assets import RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.configs import replace
from isogym.model import Shape
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.usd import CollisionPropertiesCfg, Compliance, GroundPlaneCfg, RigidBodyMaterialCfg, RigidBodyPropertiesCfg
from tests.backends.fused.detection.specimens import (
    ELLIPSOID,
    SPAWNS,
    AnyShapeCfg,
    InMujoco,
    bodies,
    detect,
    extent_along,
    grazing,
    height_above,
    hits_of,
    objects,
    pair_detection,
    pose,
    random_turns,
    shapes_of,
)

COUNT, DT = 72, 0.002
HULL = SPAWNS["hull"][ConvexHull(SPAWNS["hull"]).vertices]
HULL = HULL - HULL.mean(0)
GUESTS = {name: SPAWNS[name] for name in ("sphere", "capsule", "box", "cylinder")}
GUESTS |= {"hull": AnyShapeCfg("mesh", points=HULL), "ellipsoid": ELLIPSOID}


def still(kind, size=(), points=None, triangles=None):
    held, concave = RigidBodyPropertiesCfg(kinematic_enabled=True), CollisionPropertiesCfg(approximation="none")
    return AnyShapeCfg(kind, size, points, triangles, rigid_props=held, collision_props=concave)


def sheet(cells, turned=False):
    """A level square of side 4, cut unevenly."""
    corners = np.array(list(itertools.product((-2.0, 2.0), repeat=2)))
    points = np.vstack([corners, np.random.default_rng(0).uniform(-1.2, 1.2, (cells, 2))])
    return still("mesh", (), np.pad(points, [(0, 0), (0, 1)]), Delaunay(points).simplices[:, :: -1 if turned else 1])


def stairs():
    """Two steps and a wall behind them, as one closed mesh and as the boxes that it is made of."""
    outline = np.array([(-0.6, -0.3), (0.6, -0.3), (0.6, 0.5), (0.3, 0.5), (0.3, 0.15), (0, 0.15), (0, 0), (-0.6, 0)])
    faces = np.array([(0, 6, 7), (0, 1, 6), (6, 1, 4), (6, 4, 5), (4, 1, 2), (4, 2, 3)])
    mesh = trimesh.creation.extrude_triangulation(outline, faces, 0.6).subdivide().subdivide()
    points = mesh.vertices[:, [0, 2, 1]] * [1, -1, 1] + [0, 0.3, 0]
    boxes = [
        ((0, 0, -0.15), (0.6, 0.3, 0.15)),
        ((0.3, 0, -0.075), (0.3, 0.3, 0.225)),
        ((0.45, 0, 0.1), (0.15, 0.3, 0.4)),
    ]
    return still("mesh", (), points, np.array(mesh.faces)), boxes


FLATS = {
    "plane": still("plane"),
    "field": still("heightfield", (1.5, 1.5, 1.0, 0.2), np.zeros((41, 61))),
    "sheet": sheet(3000),
    "sheet that looks down": sheet(30, turned=True),
}


def entities(host, scales=()):
    """Every kind of scenery is there, and the guests pass through each other, so that all tests share one kernel."""
    away = RigidObjectCfg.InitialStateCfg(pos=(0.0, 0.0, -50.0))
    every = {"host": RigidObjectCfg(spawn=host)}
    every |= {name: RigidObjectCfg(spawn=spawn, scales=scales) for name, spawn in GUESTS.items()}
    every |= {"floor": RigidObjectCfg(spawn=still("plane"), init_state=away)}
    return every | {"far": RigidObjectCfg(spawn=sheet(1), init_state=away)}


FILTERS = [tuple(f"{{ENV_REGEX_NS}}/{name}" for name in both) for both in itertools.combinations(GUESTS, 2)]


def hits_on_host(sim, poses, margin):
    """By guest and env, with normals into the guest and points in the env's frame. Poses are `[object, env, 7]`."""
    for robot, own in zip(sim.articulations, poses, strict=False):
        robot.state.root_pose.numpy()[:] = own
    for robot in sim.articulations[len(poses) :]:
        robot.state.root_pose.numpy()[:] = pose((0, 0, -50))
    shapes_of(sim)[0].margin = margin
    sim.model.collision_filters += [
        (a.prim_path, b.prim_path) for a, b in itertools.combinations(sim.articulations[1:7], 2)
    ]
    found = hits_of(pair_detection(sim))
    for guest, env in itertools.product(range(1, len(poses)), range(COUNT)):
        hits = found[env].get((0, guest), np.zeros((0, 8)))
        assert len(set(hits[:, 7])) == len(hits) and np.isin(hits[:, 7], np.arange(8192)).all()
        yield guest, env, hits[:, :3] + poses[0, env, :3], -hits[:, 3:6], hits[:, 6]


@pytest.mark.parametrize("margin", [0.0, 0.02])
@pytest.mark.parametrize("flat", FLATS)
def test_a_flat_surface_is_touched_as_one_plane_however_it_is_cut(flat, margin):
    rng, tilt = np.random.default_rng(0), Rotation.from_rotvec([0.3, -0.2, 0.5])
    depths = [-5e-3, -5e-4, 3e-4, 0.015, 0.025, *[-0.045] * (flat != "sheet that looks down")]
    normal, gaps = tilt.apply([0, 0, 1]), rng.choice(depths, (7, COUNT))
    poses = np.tile(pose((0, 0, 0), tilt.as_rotvec()), (7, COUNT, 1))
    with bodies(entities(FLATS[flat], (1.0, 0.6, 1.0, 1.7, 1.0)), COUNT) as sim:
        shapes, scales = shapes_of(sim), sim.articulations[1].model.scales_in(COUNT)
        for guest in range(1, 7):
            poses[guest, :, :3] = tilt.apply(rng.uniform(-1, 1, (COUNT, 3)))
            poses[guest, :, 3:] = (tilt * Rotation.from_quat(random_turns(rng, COUNT))).as_quat()
            for env, own in enumerate(poses[guest]):
                own[:3] += normal * (gaps[guest, env] + extent_along(shapes[guest], scales[env], own, -normal))
        placed = [[placed_shape(shapes[g], scales[env], poses[g, env]) for env in range(COUNT)] for g in range(7)]
        for guest, env, points, normals, own_gaps in hits_on_host(sim, poses, margin):
            case, gap = (shapes[guest].kind, env, gaps[guest, env]), gaps[guest, env]
            assert bool(len(points)) == (gap < margin), case
            if len(points):
                # A deep corner is missed if its shape leans, and does not cross the triangle that lies over it.
                assert own_gaps.min() == pytest.approx(gap, abs=1.5e-4 if gap > -0.01 else 3e-3), case
                assert normals == pytest.approx(np.tile(normal, (len(points), 1)), abs=4e-3), case
                assert points @ normal == pytest.approx(own_gaps / 2, abs=1e-4), case
                assert height_above(*placed[guest][env], points + normal * own_gaps[:, None] / 2).max() < 5e-4, case


def placed_shape(shape, scale, placed):
    offset = Rotation.from_quat(placed[3:]).apply(shape.pose[:3, 3] * scale)
    return shape, scale, np.r_[placed[:3] + offset, placed[3:]]


def test_stairs_as_one_concave_mesh_are_touched_where_mujoco_touches_their_boxes():
    rng, (host, boxes) = np.random.default_rng(0), stairs()
    poses, gaps = np.tile(pose((0, 0, 0)), (7, COUNT, 1)), rng.choice([-2e-3, -3e-4, 3e-4, 4e-3], (7, COUNT))
    with bodies(entities(host), COUNT) as sim:
        shapes, solids = shapes_of(sim), [Shape("", "box", 0, np.eye(4), size, 0, 0) for _, size in boxes]
        twins = {guest: [InMujoco([box, shapes[guest]], (1, 1)) for box in solids] for guest in range(1, 7)}

        def nearest(guest, own):
            own = placed_shape(shapes[guest], 1.0, own)[2]
            both = zip(twins[guest], boxes, strict=True)
            return min((twin.distance(np.array([pose(at), own])) for twin, (at, _) in both), key=lambda each: each[0])

        for guest in range(1, 7):
            poses[guest, :, :3] = rng.uniform([-0.15, -0.4, 0.65], [0.35, 0.4, 0.65], (COUNT, 3))
            poses[guest, :, 3:] = random_turns(rng, COUNT)
            for own, gap in zip(poses[guest], gaps[guest], strict=True):
                own[[0, 2]] += [-0.7, 0.0]
                heading = np.array([0.7, 0, -rng.uniform(0.2, 0.7)])
                while (room := nearest(guest, own)[0]) > 0.03 and own[2] > -0.2:
                    own[:3] += heading / np.linalg.norm(heading) * (room - 0.005)
                distance, direction = nearest(guest, own)
                own[:3] += direction * (gap - distance)
        distances = [[nearest(guest, own)[0] for own in poses[guest]] for guest in range(1, 7)]
        for guest, env, points, normals, own_gaps in hits_on_host(sim, poses, 1e-3):
            distance, placed = distances[guest - 1][env], placed_shape(shapes[guest], 1.0, poses[guest, env])
            case = shapes[guest].kind, env, distance
            assert bool(len(points)) == (distance < 1e-3), case
            if len(points):
                assert own_gaps.min() == pytest.approx(distance, abs=1.5e-4), case
                on_stairs, on_guest = (points + normals * own_gaps[:, None] * side for side in (-0.5, 0.5))
                heights = [
                    height_above(box, 1, np.array(pose(at)), on_stairs)
                    for box, (at, _) in zip(solids, boxes, strict=True)
                ]
                assert np.abs(np.min(heights, axis=0)).max() < 5e-4, case
                assert height_above(*placed, on_guest).max() < 1e-3, case
                # No seam pushes where the stairs go on.
                ahead = on_stairs + normals * 0.01
                heights = [
                    height_above(box, 1, np.array(pose(at)), ahead) for box, (at, _) in zip(solids, boxes, strict=True)
                ]
                assert np.min(heights, axis=0)[own_gaps.argmin()] > 0.009, case


@pytest.mark.parametrize("other", [*SPAWNS, "ellipsoid"])
def test_an_ellipsoid_touches_each_kind_at_mujocos_distance(other):
    gaps = np.random.default_rng(1).choice([-5e-3, -5e-4, 3e-4, 0.015, 0.025], COUNT)
    with objects(
        [ELLIPSOID, ELLIPSOID if other == "ellipsoid" else other], COUNT, ((1.0, 0.6), (1.0, 1.0, 1.7))
    ) as sim:
        shapes, (scales, poses, _) = shapes_of(sim), grazing(sim, gaps)
        shapes[0].margin = 0.02
        found = detect(sim, poses)
    for env, hits in enumerate(found):
        assert len(hits) == (gaps[env] < 0.02), env
        if len(hits):
            first, second = ((shape, scales[env][n], poses[env, n]) for n, shape in enumerate(shapes))
            point, normal, gap = hits[:, :3], hits[0, 3:6], hits[0, 6]
            assert -extent_along(*first, -normal) - extent_along(*second, normal) == pytest.approx(gap, abs=1e-5), env
            assert gaps[env] - 2e-5 < gap < gaps[env] + (2e-5 if gaps[env] > 0 else 2e-4), env
            assert abs(height_above(*first, point + normal * gap / 2)) < 1e-4, env
            assert abs(height_above(*second, point - normal * gap / 2)) < 3e-4, env


@contextlib.contextmanager
def running(host, friction, tilt=(0, 0, 0)):
    """Gives the scene, and a function that runs it for some seconds."""
    material, every = RigidBodyMaterialCfg(friction), entities(host)
    every = {name: replace(cfg, spawn=replace(cfg.spawn, physics_material=material)) for name, cfg in every.items()}
    every["host"].init_state = RigidObjectCfg.InitialStateCfg(rot=tuple(Rotation.from_rotvec(tilt).as_quat()))
    with SimulationContext(SimulationCfg(DT, "cpu", physics=FusedCfg(friction_model="coulomb"))) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=2, entities=every, collision_filters=FILTERS))
        sim.reset()

        def run(seconds):
            for _ in range(round(seconds / DT)):
                sim.step()
            scene.update(DT)

        yield scene, run


def put(scene, name, placed):
    scene[name].write_root_pose_to_sim_index(
        root_pose=np.array([placed] * 2) + np.pad(scene.env_origins, [(0, 0), (0, 4)])
    )


@pytest.mark.parametrize("flat", ["plane", "field", "sheet"])
def test_on_a_slope_a_box_slides_and_round_things_roll_as_the_closed_forms_say(flat):
    angle, friction = 0.3, 0.2
    tilt = Rotation.from_rotvec([0, angle, 0])
    lying = (tilt * Rotation.from_rotvec([np.pi / 2, 0, 0])).as_rotvec()
    with running(FLATS[flat], friction, tilt.as_rotvec()) as (scene, run):
        for name, height, turn in (("box", 0.02, tilt.as_rotvec()), ("sphere", 0.05, lying), ("cylinder", 0.05, lying)):
            put(scene, name, pose(tilt.apply([-0.9, 0.1, height]), turn))
        speeds = []
        for seconds in (0.2, 0.7):
            run(seconds)
            speeds.append(
                [
                    tilt.inv().apply(scene[name].data.root_velocity.numpy()[0, :3])
                    for name in ("box", "sphere", "cylinder")
                ]
            )
    pull = 9.81 * np.sin(angle)
    right = np.outer([pull - 9.81 * friction * np.cos(angle), pull * 5 / 7, pull * 2 / 3], [1, 0, 0])
    assert np.diff(speeds, axis=0)[0] / 0.7 == pytest.approx(right, abs=0.03)


def test_all_that_is_dropped_into_a_bowl_stays_in_it():
    angles = np.linspace(0, np.pi / 2, 12)
    inner, outer = (np.stack([np.sin(angles), -np.cos(angles)], 1) * radius for radius in (0.4, 0.45))
    bowl = trimesh.creation.revolve(np.vstack([outer, inner[::-1]]), sections=32)
    with running(still("mesh", (), bowl.vertices, bowl.faces), 0.3) as (scene, run):
        for name in GUESTS:
            put(scene, name, pose((0.1, 0.05, 0.1), (0.4, 0.3, 0.2)))
        run(2.0)
        for name in GUESTS:
            place = scene[name].data.root_pose.numpy()[0]
            assert place[2] < -0.25 and 0.3 < np.linalg.norm(place[:3]) < 0.39, name
        assert np.abs(scene["box"].data.root_velocity.numpy()).max() < 0.02


def test_a_ball_rolls_over_a_height_field_as_in_mujoco():
    y, x = np.mgrid[-1:1:15j, -1:1:21j]
    heights = (x**2 + 0.6 * y**2 + 0.3 * x * y) / 1.9
    heights, size = heights - heights.min(), (1.0, 0.8, 0.4, 0.1)
    heights /= heights.max()
    spec = mujoco.MjSpec()
    spec.add_hfield(name="dish", size=size, nrow=15, ncol=21, userdata=heights.ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="dish")
    ball = spec.worldbody.add_body(pos=(0.55, 0.3, 0.17))
    ball.add_freejoint()
    ball.add_geom(size=(0.05, 0, 0))
    spec.option.timestep, spec.option.cone, spec.option.impratio = DT, mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    data = mujoco.MjData(model := spec.compile())
    with running(still("heightfield", size, heights), 1.0) as (scene, run):
        surface = trimesh.Trimesh((shape := scene["host"].model.shapes[0]).vertices, shape.triangles)
        mujoco.mj_forward(model, data)
        for point in surface.triangles_center[: 2 * 14 * 20 : 7]:
            assert mujoco.mj_rayHfield(model, data, 0, np.add(point, [0, 0, 1]), [0, 0, -1]) == pytest.approx(
                1, abs=1e-5
            )
        put(scene, "sphere", pose(ball.pos))
        for _ in range(4):
            run(0.3)
            mujoco.mj_step(model, data, round(0.3 / DT))
            assert scene["sphere"].data.root_pose.numpy()[0, :3] == pytest.approx(data.qpos[:3], abs=0.02)
    assert data.qpos[0] < -0.1


def test_an_ellipsoid_rocks_on_the_ground_as_in_mujoco():
    turn = Rotation.from_rotvec([0.3, 0.4, 0.1]).as_quat()
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="{DT}" cone="elliptic" impratio="10" integrator="implicitfast"/>
        <default><geom solimp=".9 .9 .001"/></default><worldbody><geom type="plane" size="0 0 1"/>
        <body pos="0 0 .052" quat="{" ".join(map(str, turn[[3, 0, 1, 2]]))}"><freejoint/>
        <geom type="ellipsoid" size=".07 .03 .045"/></body></worldbody></mujoco>"""
    )
    start, data = RigidObjectCfg.InitialStateCfg(pos=(0, 0, 0.052), rot=tuple(turn)), mujoco.MjData(model)
    egg = RigidObjectCfg(spawn=replace(ELLIPSOID, physics_material=RigidBodyMaterialCfg(1.0)), init_state=start)
    with SimulationContext(
        SimulationCfg(DT, "cpu", physics=FusedCfg(), contact_compliance=Compliance(impedance=0.9))
    ) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=1, entities={"egg": egg, "ground": GroundPlaneCfg()}))
        sim.reset()
        assert scene["egg"].model.bodies[0].inertia.diagonal() == pytest.approx(model.body_inertia[1], rel=1e-5)
        for _ in range(75):
            sim.step()
        mujoco.mj_step(model, data, 75)
        assert scene["egg"].data.root_pose.numpy()[0] == pytest.approx(data.qpos[[0, 1, 2, 4, 5, 6, 3]], abs=2e-3)
