"""Small scenes for the layer's assets and sensors. Call these once a version of the layer is installed."""

import contextlib

import pytest
import torch

ENVS, DT, SPACING, G = 4, 0.005, 3.0, 9.81
MASS, STANDING = 6.0, 0.35
"""Of the stool, kg, and the height of its seat when it stands, m."""


def tensor(value):
    return getattr(value, "torch", value)


def close(actual, expected, atol=1e-5):
    actual = tensor(actual)
    torch.testing.assert_close(actual, torch.as_tensor(expected).to(actual).expand_as(actual), atol=atol, rtol=0)


def quat(version, x, y, z, w):
    return (x, y, z, w) if version == "3.0" else (w, x, y, z)


def link(name, mass, inside="", com="0 0 0", inertia=0.02):
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    inertial = f'<inertial><origin xyz="{com}"/><mass value="{mass}"/><inertia {moments}/></inertial>'
    return f'<link name="{name}">{inertial}{inside}</link>'


def joint(name, kind, parent, child, at, axis="0 1 0", reach=1.0):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/><origin xyz="{at}"/>'
        f'<axis xyz="{axis}"/><limit lower="{-reach}" upper="{reach}" effort="30" velocity="20"/></joint>'
    )


def stool_urdf(folder):
    """A seat, whose centre of mass is 0.05 m above its origin, on two legs with a hip, a knee and a welded foot."""
    text = link("seat", 3.0, com="0 0 0.05")
    for side, y in (("left", 0.2), ("right", -0.2)):
        sole = '<collision><geometry><box size="0.4 0.1 0.1"/></geometry></collision>'
        text += link(f"{side}_thigh", 0.5) + link(f"{side}_shin", 0.5) + link(f"{side}_foot", 0.5, sole)
        text += joint(f"{side}_hip", "revolute", "seat", f"{side}_thigh", f"0 {y} 0")
        text += joint(f"{side}_knee", "revolute", f"{side}_thigh", f"{side}_shin", "0 0 -0.15")
        text += joint(f"{side}_ankle", "fixed", f"{side}_shin", f"{side}_foot", "0 0 -0.15")
    (folder / "stool.urdf").write_text(f'<robot name="stool">{text}</robot>')
    return str(folder / "stool.urdf")


def urdf_spawner(path, **fields):
    from isaaclab.sim import UrdfFileCfg

    return UrdfFileCfg(asset_path=path, **{"fix_base": False, "joint_drive": None} | fields)


@contextlib.contextmanager
def simulation(newton=False, **fields):
    from isaaclab.sim import SimulationCfg, SimulationContext

    if newton:
        from isaaclab_newton.physics import NewtonCfg

        fields.setdefault("physics", NewtonCfg())
    with contextlib.closing(SimulationContext(SimulationCfg(dt=DT, device="cpu", **fields))) as sim:
        yield sim


def scene_of(**entities):
    from isaaclab.scene import InteractiveScene, InteractiveSceneCfg

    cfg = InteractiveSceneCfg(num_envs=ENVS, env_spacing=SPACING)
    for name, entity in entities.items():
        setattr(cfg, name, entity)
    return InteractiveScene(cfg)


def step(scene, count=1):
    for _ in range(count):
        scene.write_data_to_sim()
        scene.sim.step(render=False)
        scene.update(DT)


@contextlib.contextmanager
def stool_scene(version, folder):
    """The stool on a floor, facing along Y, with a sensor of each kind. In 3.0, its cfg names Newton."""
    from isaaclab import sensors
    from isaaclab.actuators import ImplicitActuatorCfg
    from isaaclab.assets import ArticulationCfg
    from isaaclab.terrains import TerrainImporterCfg

    robot, turned = "{ENV_REGEX_NS}/Robot", quat(version, 0.0, 0.0, 0.5**0.5, 0.5**0.5)
    toe = sensors.FrameTransformerCfg.FrameCfg(f"{robot}/left_foot", "toe", sensors.OffsetCfg(pos=(0.2, 0.0, 0.0)))
    with simulation(newton=version == "3.0") as sim:
        scene = scene_of(
            terrain=TerrainImporterCfg(prim_path="/World/ground", terrain_type="plane"),
            robot=ArticulationCfg(
                prim_path=robot,
                spawn=urdf_spawner(stool_urdf(folder), merge_fixed_joints=False),
                init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, STANDING), rot=turned),
                actuators={"legs": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=200.0, damping=5.0)},
                soft_joint_pos_limit_factor=0.9,
            ),
            feet=sensors.ContactSensorCfg(
                prim_path=f"{robot}/.*_foot",
                history_length=3,
                track_air_time=True,
                track_pose=True,
                track_friction_forces=True,
                filter_prim_paths_expr=["/World/ground/GroundPlane/CollisionPlane"],
            ),
            loads=sensors.JointWrenchSensorCfg(prim_path=robot),
            imu=sensors.ImuCfg(prim_path=f"{robot}/seat", offset=sensors.ImuCfg.OffsetCfg(pos=(0.1, 0.0, 0.0))),
            frames=sensors.FrameTransformerCfg(prim_path=f"{robot}/seat", target_frames=[toe]),
            depth=sensors.RayCasterCameraCfg(
                prim_path=f"{robot}/seat",
                offset=sensors.RayCasterCameraCfg.OffsetCfg(rot=quat(version, 1.0, 0.0, 0.0, 0.0), convention="ros"),
                pattern_cfg=sensors.patterns.PinholeCameraPatternCfg(width=2, height=1, horizontal_aperture=96.0),
                data_types=["distance_to_image_plane", "distance_to_camera"],
                mesh_prim_paths=["/World/ground"],
            ),
            scan=sensors.RayCasterCfg(
                prim_path=f"{robot}/seat",
                offset=sensors.RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 20.0)),
                ray_alignment="yaw",
                pattern_cfg=sensors.patterns.GridPatternCfg(resolution=0.5, size=(1.0, 0.5)),
                mesh_prim_paths=["/World/ground"],
            ),
        )
        sim.reset()
        yield scene


@pytest.fixture(scope="module", params=["3.0", "2.x"])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def scene(version, lab_installed, tmp_path_factory):
    with lab_installed(version), stool_scene(version, tmp_path_factory.mktemp("stool")) as built:
        yield built


def restart(scene, lift=0.0):
    """The default state, `lift` metres higher."""
    robot = scene["robot"]
    state, rest = tensor(robot.data.default_root_state).clone(), tensor(robot.data.default_joint_pos)
    state[:, :3] += scene.env_origins + torch.tensor([0.0, 0.0, lift])
    robot.write_root_state_to_sim(state)
    robot.write_joint_state_to_sim(rest, 0 * rest)
    robot.set_joint_position_target(rest)
    scene.reset()
    return robot
