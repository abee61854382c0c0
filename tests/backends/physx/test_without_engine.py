"""What the PhysX backend does before it reaches ovphysx."""

import logging
import tomllib
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from pxr import UsdGeom, UsdPhysics

from isogym.backends.fused import FusedCfg
from isogym.backends.newton import NewtonCfg
from isogym.backends.physx import (
    OvPhysxCfg,
    PhysxArticulationRootPropertiesCfg,
    PhysxCfg,
    PhysxCollisionPropertiesCfg,
    PhysxRigidBodyPropertiesCfg,
    authoring,
)
from isogym.backends.physx.cfg import require_system_libraries
from isogym.backends.physx.copies import isolated_copies
from isogym.backends.physx.loops import add_loops
from isogym.backends.physx.ordering import places
from isogym.backends.physx.overflow import OverflowLog
from isogym.backends.physx.scene_settings import write_scene_settings
from isogym.errors import UnavailableError, UnsupportedError
from isogym.model import Options
from isogym.sim import SimulationCfg
from isogym.tasks.robots import ANT_CFG
from isogym.testing.contacts import SLAB, body_at
from isogym.testing.reference import mujoco_spec
from isogym.testing.rig import Contract
from isogym.testing.scenery import groove
from isogym.testing.sizes import OFF_CENTRE_BALL, RADIUS, SCALES, scaled_object
from isogym.testing.trees import random_tree
from isogym.usd import Compliance, FileCfg, RigidBodyMaterialCfg, parse_stage
from isogym.usd.spawners import new_stage
from tests.backends.physx.machines import JOINED
from tests.backends.physx.test_forces import open_twin


def scene_attributes(cfg, num_envs=1, **sim):
    stage = new_stage()
    prim = UsdPhysics.Scene.Define(stage, "/physicsScene").GetPrim()
    write_scene_settings(prim, cfg, SimulationCfg(**sim), num_envs, shapes=13)
    return {each.GetBaseName(): each.Get() for each in prim.GetAttributes() if each.GetNamespace() == "physxScene"}


def test_scene_settings_take_physxs_names():
    cfg = PhysxCfg(solver_type=0, bounce_threshold_velocity=2, enable_ccd=True, enable_scene_query_support=True)
    written = scene_attributes(cfg, device="cpu", dt=0.005, deterministic=True)
    expected = {"solverType": "PGS", "bounceThreshold": 2, "timeStepsPerSecond": 200, "broadphaseType": "MBP"}
    expected |= dict.fromkeys(["enableCCD", "enableEnhancedDeterminism", "enableSceneQuerySupport"], True)
    assert written.items() >= (expected | {"enableGPUDynamics": False}).items()


@pytest.mark.parametrize("wanted", [False, True])
def test_the_simulations_switch_for_scene_queries_reaches_physx(wanted):
    written = scene_attributes(PhysxCfg(), device="cpu", enable_scene_query_support=wanted)
    assert written["enableSceneQuerySupport"] == wanted


def test_gpu_buffers_scale_with_the_envs_unless_set_and_ccd_is_off():
    cfg = PhysxCfg(enable_ccd=True, gpu_max_rigid_patch_count=1000)
    with pytest.warns(UserWarning, match="only on the CPU"):
        few, many = (scene_attributes(cfg, count, device="cuda:0") for count in (4096, 16384))
    assert (few["enableCCD"], few["enableGPUDynamics"], few["broadphaseType"]) == (False, True, "GPU")
    assert many["gpuMaxRigidContactCount"] == 4 * few["gpuMaxRigidContactCount"]
    assert many["gpuMaxRigidPatchCount"] == 1000


class Fused(Contract):
    physics = FusedCfg()


def authored(robot):
    with Fused().rig(robot, ground=True) as rig:
        starts = [rig.data.default_joint_pos.numpy()[0]]
        stage = authoring.author_prototype(rig.sim.model, rig.sim.stage, "/World/envs/env_0", starts)
        return stage, rig.sim.clone_plan, rig.sim.model


def test_continuous_collision_reaches_every_link_and_is_refused_on_a_gpu():
    cfg = PhysxCfg(continuous_collision=True)
    assert scene_attributes(cfg, device="cpu") == scene_attributes(PhysxCfg(), device="cpu")
    with pytest.raises(UnsupportedError, match="only on the CPU.*newton_mjwarp"):
        scene_attributes(cfg, device="cuda:0")
    stage, *_ = authored(ANT_CFG)
    authoring.anticipate_contacts(stage)
    asking = [each.GetName() for each in stage.Traverse() if each.HasAttribute("physxRigidBody:enableSpeculativeCCD")]
    assert asking == [f"link_{index}" for index in range(9)]


def test_physx_gets_the_damping_and_the_caps_that_are_stated_in_its_own_units():
    drag = PhysxRigidBodyPropertiesCfg(linear_damping=0.5, max_angular_velocity=np.pi)
    stage, *_ = authored(body_at(SLAB.replace(rigid_props=drag), 0.03))
    link = stage.GetPrimAtPath("/World/envs/env_0/robot_0/link_0")
    names = ("linearDamping", "angularDamping", "maxAngularVelocity")
    assert [link.GetAttribute(f"physxRigidBody:{name}").Get() for name in names] == pytest.approx([0.5, 0, 180])


@pytest.mark.parametrize("seed", range(4))
def test_the_stage_for_physx_is_the_same_machine(seed, tmp_path):
    cfg, spec = random_tree(seed, tmp_path)
    stage, *_ = authored(cfg)
    path = "/World/envs/env_0/robot_0"
    model = parse_stage(stage, [path], RigidBodyMaterialCfg(), Compliance(), Compliance()).articulations[path]
    assert len({joint.body for joint in model.joints}) == len(model.joints)
    matrices = []
    for each in (spec.compile(), mujoco_spec(model).compile()):
        data = mujoco.MjData(each)
        data.qpos[-len(model.joints) :] = np.linspace(-0.3, 0.3, len(model.joints))
        mujoco.mj_forward(each, data)
        matrices.append(np.zeros((each.nv, each.nv)))
        for column, unit in zip(matrices[-1], np.eye(each.nv), strict=True):
            mujoco.mj_mulM(each, data, column, unit)
    assert matrices[1] == pytest.approx(matrices[0], abs=1e-4)
    marks = np.array([shape.friction for shape in model.shapes])
    assert authoring.shape_of_friction(marks).tolist() == list(range(len(model.shapes)))


def test_schema_cfgs_reach_their_prims_and_cpu_envs_are_isolated():
    spawn = ANT_CFG.spawn.replace(
        articulation_props=PhysxArticulationRootPropertiesCfg(solver_position_iteration_count=9),
        rigid_props=PhysxRigidBodyPropertiesCfg(max_depenetration_velocity=7, disable_gravity=True),
        collision_props=PhysxCollisionPropertiesCfg(contact_offset=0.25),
    )
    stage = isolated_copies(*authored(ANT_CFG.replace(spawn=spawn)))
    torso = "/World/envs/env_5/robot_0/link_0"
    expected = {
        ".physxArticulation:solverPositionIterationCount": 9,
        ".physxRigidBody:maxDepenetrationVelocity": 7,
        ".physxRigidBody:disableGravity": True,
        "/shape_0.physxCollision:contactOffset": 0.25,
    }
    assert {name: stage.GetAttributeAtPath(torso + name).Get() for name in expected} == expected
    group = UsdPhysics.CollisionGroup.Get(stage, "/World/groups/env_5")
    assert [each.name for each in group.GetFilteredGroupsRel().GetTargets()] == ["env_5", "ground"]


def test_physx_gets_margins_torsion_and_hulls_that_it_can_take(tmp_path):
    trimesh.creation.icosphere(2, radius=0.1).export(tmp_path / "ball.obj")
    (tmp_path / "ball.xml").write_text(
        '<mujoco><asset><mesh file="ball.obj"/></asset><worldbody><body name="ball"><freejoint/>'
        '<geom type="mesh" mesh="ball" margin=".03" condim="4" friction=".5 .01"/></body></worldbody></mujoco>'
    )
    stage = new_stage()
    UsdPhysics.Scene.Define(stage, "/physicsScene")
    FileCfg(tmp_path / "ball.xml").spawn(stage, "/World/ball")
    scene = parse_stage(stage, ["/World/ball"], RigidBodyMaterialCfg(), Compliance(), Compliance())
    with pytest.warns(UserWarning, match="PhysX takes 64 vertices.*/World/ball"):
        stage = authoring.author_prototype(scene, stage, "/World/env", [np.zeros(0)])
    shape = stage.GetPrimAtPath("/World/env/robot_0/link_0/shape_0")
    names = ("restOffset", "contactOffset", "minTorsionalPatchRadius")
    assert [shape.GetAttribute(f"physxCollision:{name}").Get() for name in names] == pytest.approx([0.03, 0.05, 0.02])
    assert len(shape.GetAttribute("points").Get()) == 64


def test_a_pair_of_a_link_and_its_parent_is_warned_of(tmp_path):
    (tmp_path / "arm.xml").write_text(
        '<mujoco><worldbody><body name="upper"><freejoint/><geom name="a" size=".1"/><body name="lower"><joint/>'
        '<geom name="b" size=".1"/></body></body></worldbody><contact><pair geom1="a" geom2="b"/></contact></mujoco>'
    )
    stage = new_stage()
    UsdPhysics.Scene.Define(stage, "/physicsScene")
    FileCfg(tmp_path / "arm.xml", conventions="mujoco").spawn(stage, "/World/arm")
    scene = parse_stage(stage, ["/World/arm"], RigidBodyMaterialCfg(), Compliance(), Compliance())
    with pytest.warns(UserWarning, match="1 pair.* pass through each other.*/a and .*/b"):
        authoring.author_prototype(scene, stage, "/World/env", [np.zeros(1)])


def test_a_files_options_that_an_engine_does_not_take_are_named():
    with pytest.warns(UserWarning, match="'ovphysx' keeps its own .* integrator='rk4', impratio=5"):
        OvPhysxCfg().with_options(Options(integrator="rk4", impratio=5))
    with pytest.warns(UserWarning, match="lacks MuJoCo's 'discrete'"):
        assert NewtonCfg().with_options(Options(integrator="discrete")).solver_cfg.integrator == "implicitfast"


def test_each_copy_has_colliders_of_its_own_size(tmp_path):
    stage = isolated_copies(*authored(scaled_object(OFF_CENTRE_BALL, tmp_path / "ball.xml")))
    paths = [f"{env.GetPath()}/robot_0" for env in stage.GetPrimAtPath("/World/envs").GetChildren()]
    copies = parse_stage(stage, paths, RigidBodyMaterialCfg(), Compliance(), Compliance()).articulations
    for path, scale in zip(paths, SCALES, strict=False):
        (ball,) = copies[path].shapes
        assert [*ball.size, *ball.pose[:3, 3]] == pytest.approx(scale * np.array([RADIUS, 0, 0.1, 0]), abs=1e-5)


@given(st.integers(0, 30).flatmap(lambda count: st.permutations(range(count))))
def test_any_order_maps_back(order):
    paths = [f"/World/envs/env_{env}/robot_7/link_0" for env in order]
    assert [order[place] for place in places(paths, "env")] == sorted(order)


def test_an_overflow_line_is_counted_under_its_setting():
    log = OverflowLog()
    for line in (
        "Patch buffer overflow detected",
        "increase PxGpuDynamicsMemoryConfig::foundLostPairsCapacity",
        "Deformable volume contact buffer overflow, increase PxGpuDynamicsMemoryConfig::maxDeformableVolumeContacts",
        "hello",
    ):
        log.handle(logging.makeLogRecord({"msg": line}))
    assert log.counts == dict.fromkeys(
        ["gpu_max_rigid_patch_count", "gpu_found_lost_pairs_capacity", "gpu_max_soft_body_contacts"], 1
    )


def test_a_missing_library_names_its_package():
    with pytest.raises(UnavailableError, match=r"needs libabsent.so.1. .*sudo apt-get install libabsent1$"):
        require_system_libraries({"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"})


@pytest.mark.parametrize(("cfg", "extra"), [(NewtonCfg, "newton"), (OvPhysxCfg, "ovphysx")])
def test_the_install_command_names_what_the_extra_installs(cfg, extra):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert set(cfg.requirements.values()) == set(project["optional-dependencies"][extra])


def test_loops_and_linear_couplings_become_physxs_own_joints(tmp_path):
    with open_twin(tmp_path, JOINED.values()) as twin:
        sim, model, data = twin.scene.sim, twin.model, mujoco.MjData(twin.model)
        starts = [robot.data.default_joint_pos.numpy()[0] for robot in sim.articulations]
        with pytest.warns(UserWarning, match="mimic joints are rigid, so 1 coupling"):
            stage = authoring.author_prototype(sim.model, sim.stage, "/World/env", starts)
        add_loops(stage, sim.model, "/World/env", sim.cfg.dt)
    connect, weld = (prim for prim in stage.Traverse() if prim.GetName().startswith("loop_"))
    assert connect.GetAttribute("physics:excludeFromArticulation").Get()
    assert not connect.HasAPI(UsdPhysics.DriveAPI, "rotX") and weld.HasAPI(UsdPhysics.DriveAPI, "rotX")
    assert connect.GetRelationship("physics:body1").GetTargets() == ["/World/env/anchor"]
    assert connect.GetAttribute("physics:localPos1").Get() == pytest.approx(model.eq_data[0, 3:6], abs=1e-6)
    mujoco.mj_step(model, data, 500)
    sag = model.body("held").pos[2] - data.body("held").xpos[2]
    weight = model.body("held").mass[0] * 9.81
    assert weight / weld.GetAttribute("drive:transZ:physics:stiffness").Get() == pytest.approx(sag, rel=0.15)
    (rack,) = (prim for prim in stage.Traverse() if prim.HasAttribute("physxMimicJoint:rotX:gearing"))
    gearing, offset = (rack.GetAttribute(f"physxMimicJoint:rotX:{name}").Get() for name in ("gearing", "offset"))
    crank, position = np.degrees(data.joint("crank").qpos[0]), data.joint("rack").qpos[0]
    assert position + gearing * crank + offset == pytest.approx(0, abs=1e-3)


def test_the_parts_of_a_decomposition_take_their_colliders_settings():
    spawn = SLAB.replace(collision_props=PhysxCollisionPropertiesCfg(contact_offset=0.25))
    with Fused().rig(body_at(spawn, 0.03)) as rig:
        rig.robot.model.shapes[0].path += "/part_0"
        stage = authoring.author_prototype(rig.sim.model, rig.sim.stage, "/World/env", [np.zeros(0)])
    assert stage.GetAttributeAtPath("/World/env/robot_0/link_0/shape_0.physxCollision:contactOffset").Get() == 0.25


def test_a_concave_mesh_leaves_its_link_for_a_kinematic_body(tmp_path):
    stage = isolated_copies(*authored(groove(tmp_path)))
    (mesh,) = (prim for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh) and "env_3" in str(prim.GetPath()))
    assert mesh.GetParent().GetAttribute("physics:kinematicEnabled").Get() and "robot" not in str(mesh.GetPath())
    assert len(mesh.GetAttribute("faceVertexCounts").Get()) == 4 and not mesh.HasAPI(UsdPhysics.MeshCollisionAPI)
