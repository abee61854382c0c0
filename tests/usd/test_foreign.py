"""USD files that other programs wrote, against UsdPhysics' rules, and the account of each schema's properties."""

import contextlib
import importlib.util
import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from pxr import Gf, Sdf, Usd, UsdPhysics
from scipy.spatial import ConvexHull

from isogym.assets import ArticulationCfg, AssetBaseCfg, ImplicitActuatorCfg, RigidObjectCfg
from isogym.backends.fused import FusedCfg
from isogym.configs import replace
from isogym.errors import IsogymError
from isogym.model import Connect, joint_motion
from isogym.model.decomposition import convex_parts
from isogym.sim import physics_cfg
from isogym.testing.rig import Contract
from isogym.usd import CollisionPropertiesCfg, FileCfg, GroundPlaneCfg, SphereCfg
from isogym.usd.account import Account
from isogym.usd.inspection import load_file
from isogym.usd.stage_account import account_for_stage
from tests.backends.fused.detection.specimens import bodies
from tests.usd.test_importers import load, with_mesh

COLLIDER = '(prepend apiSchemas = ["PhysicsCollisionAPI"])'
BALL = f'def Sphere "shape" {COLLIDER} {{\ndouble radius = 0.1\n}}'


def link(name, inside=BALL):
    return f'def Xform "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {{\n{inside}\n}}\n'


def joint(kind, name, first, second, inside=""):
    sides = "".join(f"rel physics:body{n} = </robot/{each}>\n" for n, each in enumerate((first, second)) if each)
    return f'def Physics{kind}Joint "{name}" {{\n{sides}{inside}\n}}\n'


def group(name, member, rest=""):
    inside = f"rel collection:colliders:includes = </robot/{member}>\n{rest}"
    return f'def PhysicsCollisionGroup "{name}" {{\n{inside}\n}}\n'


def mesh(solid, inside=""):
    return f"""def Mesh "shape" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {{
        point3f[] points = {list(map(tuple, solid.vertices.tolist()))}
        int[] faceVertexCounts = {[3] * len(solid.faces)}
        int[] faceVertexIndices = {solid.faces.ravel().tolist()}\n{inside}\n}}"""


def usda(inside, outside="", head=""):
    return f'#usda 1.0\n({head}\n)\ndef Xform "robot" {{\n{inside}\n}}\n{outside}\n'


@pytest.fixture
def read(save):
    def scene(text, **options):
        return load_file(FileCfg(save(text, "model.usda"), **options))[1]

    return lambda *arguments, **options: (own := scene(*arguments, **options), own.articulations["/robot"])


def poses_of(model, positions):
    poses = {}
    for index, body in enumerate(model.bodies):
        poses[index] = (poses[body.parent] if index else np.eye(4)) @ body.pose
        for own in (each for each in model.joints if each.body == index):
            poses[index] = poses[index] @ joint_motion(own, positions[own.name])
    return {model.bodies[index].name: pose for index, pose in poses.items()}


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from("XYZ"), st.sampled_from(["Revolute", "Prismatic"])),
        min_size=3,
        max_size=3,
    )
)
def test_a_joint_may_name_its_bodies_either_way_round(tmp_path_factory, chain):
    """UsdPhysics: a joint's position is that of its frame on body1, in its frame on body0."""
    names, frames, text = [None, "a", "b", "c"], {}, ""
    for n, (is_swapped, axis, kind) in enumerate(chain):
        both = names[n : n + 2][:: -1 if is_swapped else 1]
        quats = [np.array([0.5, 0.5, -0.5, 0.5]), np.array([0.6, 0.0, 0.8, 0.0])]
        frames[f"j{n}"] = both, [trimesh.transformations.quaternion_matrix(each) for each in quats], axis, kind
        inside = f'uniform token physics:axis = "{axis}"\npoint3f physics:localPos0 = (1, 2, 3)\n'
        inside += "".join(f"quatf physics:localRot{side} = {tuple(each.tolist())}\n" for side, each in enumerate(quats))
        text += link(names[n + 1]) + joint(kind, f"j{n}", *both, inside)
    (path := tmp_path_factory.mktemp("chain") / "chain.usda").write_text(usda(text))
    model, positions = load(path), {"j0": 0.3, "j1": -0.7, "j2": 1.1}
    assert [each.parent for each in model.bodies] == [-1, 0, 1, 2]
    poses = poses_of(model, positions) | {None: np.eye(4)}
    for name, ((first, second), (ours, theirs), axis, kind) in frames.items():
        ours[:3, 3], along, t = (1, 2, 3), np.eye(3)["XYZ".index(axis)], trimesh.transformations
        motion = (
            t.rotation_matrix(positions[name], along)
            if kind == "Revolute"
            else t.translation_matrix(along * positions[name])
        )
        assert poses[first] @ ours @ motion == pytest.approx(poses[second] @ theirs, abs=1e-5)


def test_a_loop_is_cut_at_a_hinge_that_has_no_drive(read):
    drive = "float drive:angular:physics:stiffness = 1"
    joints = joint("Revolute", "free", None, "a") + joint("Revolute", "driven", "a", "b", drive)
    scene, model = read(usda(link("a") + link("b") + joints + joint("Prismatic", "rail", None, "b")))
    assert {each.name for each in model.joints} == {"driven", "rail"}
    assert [(type(each), each.path) for each in scene.equalities] == [(Connect, "/robot/free")] * 2


def finger(suffix, forces=(0.02, -0.04)):
    """Its tendon's length is a metre for 50 rad of the first joint, less one for 25 rad of the second."""
    first, second = (
        f"float[] physxTendon:pull:gearing = [{math.radians(each)}]\n"
        f"float[] physxTendon:pull:forceCoefficient = [{force}]\n"
        for each, force in zip((0.02, -0.04), forces, strict=True)
    )
    values = {
        "stiffness": 30,
        "damping": 2,
        "offset": 0.01,
        "restLength": 0.03,
        "limitStiffness": 1e4,
        "upperLimit": 0.05,
    }
    first += "".join(f"float physxTendon:pull:{name} = {value}\n" for name, value in values.items())
    near = joint("Revolute", f"near{suffix}", "palm", f"a{suffix}", first)
    far = joint("Revolute", f"far{suffix}", f"a{suffix}", f"b{suffix}", second)
    near, far = (
        text.replace("{", f'(prepend apiSchemas = ["PhysxTendon{kind}API:pull"]) {{', 1)
        for text, kind in ((near, "AxisRoot"), (far, "Axis"))
    )
    return link(f"a{suffix}") + link(f"b{suffix}") + near + far


@pytest.mark.parametrize("unit", [1, 0.01])
def test_physxs_fixed_tendons_keep_their_own_joints_and_their_units(unit, read, caplog):
    text = usda(link("palm") + finger(1, (0.06, -0.12)) + finger(2), head=f"metersPerUnit = {unit}")
    strong, plain = read(text)[0].tendons
    paths, factors = zip(*plain.joints, strict=True)
    assert paths == ("/robot/near2", "/robot/far2") and factors == pytest.approx([0.02 * unit, -0.04 * unit])
    assert [strong.stiffness, strong.damping, plain.stiffness] == pytest.approx([90, 6, 30])
    assert [*plain.spring_range, *plain.limits] == pytest.approx([0.02 * unit, 0.02 * unit, -math.inf, 0.04 * unit])
    assert "forceCoefficient" not in caplog.text and not read(text, ignore=["tendons"])[0].tendons
    read(usda(link("palm") + finger(1, (1, 1))))
    assert "forceCoefficient (pull)" in caplog.text


def test_a_cone_bounds_a_ball_and_is_reported(read, caplog):
    cone = "float physics:coneAngle0Limit = 30\nfloat physics:coneAngle1Limit = 45"
    text = usda(link("a") + joint("Spherical", "ball", None, "a", cone))
    assert read(text)[1].joints[0].max_angle == pytest.approx(math.pi / 4) and "twist included" in caplog.text
    assert read(text, ignore=["ball_limits"])[1].joints[0].max_angle == math.inf


class TestLoadFriction(Contract):
    physics = FusedCfg()

    def test_a_rail_brakes_by_its_share_of_the_weight_unless_an_actuator_states_a_friction(self, save):
        rail = joint("Prismatic", "rail", None, "a", "float physxJoint:jointFriction = 0.2")
        robot = ArticulationCfg(spawn=FileCfg(save(usda(link("a") + rail), "rail.usda")))
        oiled = replace(robot, actuators={"rail": ImplicitActuatorCfg(["rail"], friction=0.0)})
        for cfg, share in ((robot, 0.2 / math.sqrt(1 - 0.2**2)), (oiled, 0.0)):
            with self.rig(cfg) as rig:
                rig.robot.write_joint_velocity_to_sim_index(velocity=2.0)
                rig.step(21)
                # The first step has no load to go by. Later, the friction is a part of the load.
                assert rig.robot.data.joint_vel.numpy() == pytest.approx(
                    2 - share * 9.81 * 20 * rig.sim.cfg.dt, abs=2e-3
                )
                assert not rig.robot.data.joint_friction.numpy().any()


@pytest.mark.cuda
class TestLoadFrictionOnNewton(TestLoadFriction):
    physics, device = physics_cfg("newton_mjwarp"), "cuda"


def test_a_distance_joint_is_a_rope(read):
    rope = joint("Distance", "rope", None, "a", "float physics:maxDistance = 50")
    scene, model = read(usda(link("a") + rope, head="metersPerUnit = 0.01"))
    assert not model.fixed_base and scene.tendons[0].limits == pytest.approx((-math.inf, 0.5))


@pytest.mark.parametrize("head", ["", 'defaultPrim = "robot"'])
def test_a_material_and_a_scene_may_lie_beside_the_robot(head, read):
    bound = BALL.replace("}", "rel material:binding:physics = </Looks/ice>\n}").replace(
        'API"', 'API", "MaterialBindingAPI"'
    )
    ice = 'def Material "ice" (prepend apiSchemas = ["PhysicsMaterialAPI"]) {\nfloat physics:dynamicFriction = 0.125\n}'
    _, model = read(usda(link("a", bound), f'def PhysicsScene "physics" {{}}\ndef Scope "Looks" {{\n{ice}\n}}', head))
    assert [each.friction for each in model.shapes] == [0.125]


def test_links_may_be_root_prims_and_what_a_default_prim_leaves_out_is_named(read, caplog):
    hinge = joint("Revolute", "hinge", "a", "b").replace("/robot", "")
    assert [each.name for each in read(f"#usda 1.0\n{link('a')}{link('b')}{hinge}")[1].bodies] == ["a", "b"]
    assert len(read(usda(link("a"), link("b"), 'defaultPrim = "robot"'))[1].bodies) == 1
    assert "defaultPrim (/b" in caplog.text


@pytest.mark.parametrize(
    ("kind", "inside", "volume"),
    [
        ("Cone", 'double radius = 1\ndouble height = 3\nuniform token axis = "X"', math.pi),
        ("Cylinder_1", "double radiusTop = 1\ndouble radiusBottom = 2\ndouble height = 3", 7 * math.pi),
        ("Capsule_1", "double radiusTop = 1\ndouble radiusBottom = 1\ndouble height = 3", 13 / 3 * math.pi),
        ("Sphere", 'float3 xformOp:scale = (1, 2, 3)\nuniform token[] xformOpOrder = ["xformOp:scale"]', 8 * math.pi),
        (
            "Cylinder",
            'float3 xformOp:scale = (1, 2, 3)\nuniform token[] xformOpOrder = ["xformOp:scale"]',
            12 * math.pi,
        ),
        ("Xform", 'def Cube "left" {}\ndef Sphere "right" {}', 8 + 4 / 3 * math.pi),
        ("Sphere", "double radius.timeSamples = {1: 2, 9: 3}", 32 / 3 * math.pi),
    ],
)
def test_each_kind_of_collider_has_its_volume(kind, inside, volume, read):
    _, model = read(usda(link("a", f'def {kind} "shape" {COLLIDER} {{\n{inside}\n}}')))
    assert model.bodies[0].mass == pytest.approx(1000 * volume, rel=5e-3)
    if kind == "Cone":
        assert model.bodies[0].com == pytest.approx([-0.75, 0, 0], abs=1e-3)


def test_newtons_actuator_and_an_acceleration_drive_give_their_gains(read):
    actuator = """def NewtonActuator "motor" {
        rel newton:targets = </robot/hinge>\nfloat newton:kp = 40\nfloat newton:kd = 3\nfloat newton:maxEffort = 7\n}"""
    drive = 'uniform token drive:linear:physics:type = "acceleration"\nfloat drive:linear:physics:stiffness = 5'
    joints = joint("Revolute", "hinge", None, "a") + joint("Prismatic", "rail", None, "b", drive)
    _, model = read(usda(link("a") + link("b") + joints + actuator))
    hinge, rail = model.joints
    assert (hinge.stiffness, hinge.damping, hinge.effort_limit) == pytest.approx((40, 3, 7))
    assert rail.stiffness == pytest.approx(5 * model.bodies[rail.body].mass)


def test_collision_groups_keep_their_colliders_apart(read):
    groups = group("first", "a", "rel physics:filteredGroups = </robot/last>") + group("last", "c")
    _, model = read(usda(link("a") + link("b") + link("c") + groups))
    assert model.collision_pairs() == [(0, 1), (1, 2)]


ELL = trimesh.creation.extrude_triangulation(
    np.array([(0, 0), (4, 0), (4, 1), (1, 1), (1, 4), (0, 4)]) / 10,
    np.array([(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)]),
    0.1,
)


def holds(model, point):
    hulls = (
        ConvexHull(trimesh.transform_points(each.corners(), each.pose)) for each in model.shapes if each.kind == "hull"
    )
    return any((hull.equations @ [*point, 1]).max() < 0 for hull in hulls)


def test_a_concave_part_is_cut_once_and_keeps_its_hollow_and_its_mass(read, save, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    hollow, solid = (0.2, 0.2, 0.05), [(0.35, 0.05, 0.05), (0.05, 0.35, 0.05)]
    assert holds(read(usda(link("a", mesh(ELL))))[1], hollow) and "physics:approximation (shape)" in caplog.text
    asking = mesh(ELL, 'uniform token physics:approximation = "convexDecomposition"')
    by_file, cut = read(usda(link("a", asking)))[1], CollisionPropertiesCfg(approximation="convexDecomposition")
    by_cfg = read(usda(link("a", mesh(ELL))), collision_props=cut)[1]
    assert by_file.bodies[0].mass == pytest.approx(1000 * ELL.volume, rel=0.03)
    (kept,) = (tmp_path / "cache").rglob("*.npz")
    ELL.export(tmp_path / "ell.obj")
    for model in (
        by_file,
        by_cfg,
        load(save(with_mesh("ell.obj").replace('name="flange"', 'name="flange" concave="yes"'))),
    ):
        assert not holds(model, hollow) and all(holds(model, each) for each in solid)
    kept.write_bytes(b"damaged")
    assert not holds(read(usda(link("a", asking)))[1], hollow) and kept.stat().st_size > 100
    assert len(convex_parts(np.array(ELL.vertices), np.array(ELL.faces), 1, "ell")) == 1


def test_a_file_of_static_colliders_is_scenery_beside_the_ground(save):
    room = FileCfg(
        save(usda(f'{mesh(ELL)}\ndef Plane "floor" {COLLIDER} {{}}', head="metersPerUnit = 10"), "room.usda")
    )
    wall = AssetBaseCfg(
        spawn=GroundPlaneCfg(), init_state=AssetBaseCfg.InitialStateCfg(pos=(0, 2, 0), rot=(1, 0, 0, 1))
    )
    entities = {"ground": GroundPlaneCfg(), "room": room, "wall": wall, "ball": RigidObjectCfg(spawn=SphereCfg(0.1))}
    with bodies(entities, 2) as sim:
        room, wall, _ = sim.model.articulations.values()
        assert sim.model.ground.path == "/World/ground" and room.is_kinematic and wall.is_kinematic
        assert [each.kind for each in (*room.shapes, *wall.shapes)] == ["mesh", "plane", "plane"]
        assert trimesh.Trimesh(room.shapes[0].vertices, room.shapes[0].triangles).volume == pytest.approx(
            1000 * ELL.volume
        )
        assert (wall.bodies[0].pose @ wall.shapes[0].pose)[:3, 2:].T.ravel() == pytest.approx(
            [0, -1, 0, 0, 2, 0], abs=1e-6
        )
        assert list(sim.model.touching_pairs()) == [(0, 2), (1, 2)]


def schema_properties(packages):
    """Each one's type and default, from USD's registry and from the schemas in these packages."""
    registry, found = Usd.SchemaRegistry(), {}
    for kind in (
        each for each in vars(UsdPhysics).values() if isinstance(each, type) and issubclass(each, Usd.SchemaBase)
    ):
        name = registry.GetSchemaTypeName(kind)
        definition = registry.FindConcretePrimDefinition(name) or registry.FindAppliedAPIPrimDefinition(name)
        for each in definition.GetPropertyNames():
            attribute = definition.GetAttributeDefinition(each)
            found[each] = (attribute.GetTypeName(), attribute.GetFallbackValue()) if attribute else (None, None)
    for package in packages:
        for file in Path(importlib.util.find_spec(package).origin).parent.rglob("generatedSchema.usda"):
            layer = Sdf.Layer.FindOrOpen(str(file))
            for each in (each for prim in layer.rootPrims for each in prim.properties):
                found.setdefault(each.name, (getattr(each, "typeName", None), getattr(each, "default", None)))
    found["physics:collisionEnabled"] = Sdf.ValueTypeNames.Bool, True  # a collider's, and not a joint's
    instance = {"limit": "rotX", "physxMimicJoint": "rotX"}
    return {
        name.replace("__INSTANCE_NAME__", instance.get(name.partition(":")[0], "angular")): each
        for name, each in found.items()
        if ":" in name and not name.startswith(("primvars", "collection"))
    }


def everything():
    """A file in which each property that is simulated has a prim that it changes."""
    material = 'def Material "ice" (prepend apiSchemas = ["PhysicsMaterialAPI"]) {}\n'
    bound = "rel material:binding:physics = </robot/ice>\nuniform int mjc:condim = 6"
    ball = mesh(trimesh.creation.icosphere(1), bound).replace('API"]', 'API", "MaterialBindingAPI"]')
    links = link("a", ball) + link("b", f"float3 physics:diagonalInertia = (1, 2, 2.5)\n{BALL}")
    links += "".join(map(link, "cdefh"))
    gains = "float drive:angular:physics:stiffness = 1"
    joints = joint("Revolute", "hinge", "a", "b", gains) + joint("", "generic", "a", "c")
    joints += joint("Revolute", "follower", "a", "d", "rel newton:mimicJoint = </robot/hinge>")
    joints += joint("Revolute", "geared", "a", "e", "rel physxMimicJoint:rotX:referenceJoint = </robot/hinge>")
    joints += (
        joint("Revolute", "driven", "a", "f") + joint("Distance", "rope", None, "c") + joint("Fixed", "weld", "a", "g")
    )
    groups = group("first", "b", "rel physics:filteredGroups = </robot/last>") + group("last", "c") + group("odd", "d")
    actuator = 'def NewtonActuator "motor" {\nrel newton:targets = </robot/driven>\n}\n'
    return usda(
        f"bool physxArticulation:enabledSelfCollisions = 1\n{material}{links}{link('g')}{joints}{groups}{actuator}"
    )


def author(prim, name, kind, default):
    """A value that is not the default."""
    if kind is None:
        return prim.CreateRelationship(name).SetTargets(["/robot/e"])
    tokens = {"physics:axis": "Y", "physics:approximation": "boundingCube"}
    scalar = kind.scalarType.type.pythonClass or type(kind.scalarType.defaultValue)
    if scalar is str:
        value = tokens.get(name, "acceleration" if name.startswith("drive") else "min")
    elif scalar in (bool, int, float):
        value = not default if scalar is bool else 5 if scalar is int else 0.375
    elif scalar is Sdf.AssetPath:
        value = "file"
    else:
        value = scalar(0.6, 0, 0.8, 0) if scalar in (Gf.Quatf, Gf.Quath) else scalar(2)
    prim.CreateAttribute(name, kind).Set([value] * 6 if kind.isArray else value)


@pytest.mark.parametrize(("with_physx", "fewest"), [(False, 100), (True, 600)])
def test_each_property_of_the_schemas_changes_the_model_or_is_accounted_for(with_physx, fewest, tmp_path):
    packages = ["physx_usd_schemas"] * with_physx + ["newton_usd_schemas"]
    if with_physx and (obstacle := physics_cfg("ovphysx").licence_obstacle()):
        pytest.skip(obstacle)
    if with_physx and not importlib.util.find_spec(packages[0]):
        pytest.skip("PhysX's schemas come with the ovphysx extra.")
    properties, files = schema_properties(packages), (tmp_path / f"{n}.usda" for n in itertools.count())

    def outcome(names):
        (layer := Sdf.Layer.CreateAnonymous()).ImportFromString(everything())
        stage = Usd.Stage.Open(layer)
        for prim, name in itertools.product(stage.Traverse(), names):
            author(prim, name, *properties[name])
        layer.Export(str(path := next(files)))
        stage, scene = load_file(FileCfg(path))
        with np.printoptions(threshold=10**6):
            return Account.load(stage.GetDefaultPrim()), repr(scene)

    def fate_of(name):
        author(prim := (stage := Usd.Stage.CreateInMemory()).DefinePrim("/a"), name, *properties[name])
        account_for_stage(stage, prim, prim, account := Account())
        return account.entries[name].fate

    assert len(properties) > fewest
    claimed = [name for name in properties if fate_of(name) == "simulated" or name == "drive:angular:physics:type"]
    (account, with_the_rest), before = outcome(properties.keys() - claimed), outcome([])[1]
    assert with_the_rest == before
    assert all(account.entries[name].reason for name in properties.keys() - claimed)
    idle = []
    for name in claimed:
        with contextlib.suppress(IsogymError):  # an error is no silence either
            idle += [name] * (outcome([name])[1] == before)
    # The first is the second choice of two, and the other needs a mesh to be cut, as its own test does.
    assert set(idle) <= {"newton:selfCollisionEnabled", "physxConvexDecompositionCollision:maxConvexHulls"}
