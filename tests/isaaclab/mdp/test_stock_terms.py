"""Isaac Lab's stock terms on a hopper, in cfgs and called from a user's own code."""

import contextlib
import copy
import inspect
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.transform import Rotation

from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import notices, versions

URDF, COUNT = Path(__file__).parents[2] / "envs/mdp/hopper.urdf", 64


def scaled_deviation(env, asset_cfg):
    from isaaclab.envs import mdp

    return 2 * mdp.joint_deviation_l1(env, asset_cfg)


def narrower(env, env_ids, old, after):
    from isaaclab.envs import mdp

    return (0.0, 0.0) if env.common_step_counter > after else mdp.modify_term_cfg.NO_CHANGE


def hopper_cfg():
    import isaaclab.sim as sim_utils
    from isaaclab import managers
    from isaaclab.actuators import ImplicitActuatorCfg
    from isaaclab.assets import ArticulationCfg, AssetBaseCfg
    from isaaclab.envs import ManagerBasedRLEnvCfg, mdp
    from isaaclab.managers import SceneEntityCfg
    from isaaclab.scene import InteractiveSceneCfg
    from isaaclab.utils import configclass

    def chosen():
        return {"asset_cfg": SceneEntityCfg("robot", joint_names=["knee", "hip"], preserve_order=True)}

    @configclass
    class Scene(InteractiveSceneCfg):
        ground = AssetBaseCfg(prim_path="/World/ground", spawn=sim_utils.GroundPlaneCfg())
        robot = ArticulationCfg(
            prim_path="{ENV_REGEX_NS}/Robot",
            spawn=sim_utils.UsdFileCfg(usd_path="cloud/hopper.usd"),
            init_state=ArticulationCfg.InitialStateCfg(pos=(0, 0, 0.6), joint_pos={"hip": 0.2, "knee": -0.4}),
            actuators={"leg": ImplicitActuatorCfg(joint_names_expr=["hip", "knee"], stiffness=8.0, damping=0.2)},
        )

    @configclass
    class Policy(managers.ObservationGroupCfg):
        joints = managers.ObservationTermCfg(func=mdp.joint_pos_rel, params=chosen())
        turn = managers.ObservationTermCfg(func=mdp.root_quat_w)
        foot = managers.ObservationTermCfg(
            func=mdp.body_pose_w, params={"asset_cfg": SceneEntityCfg("robot", body_names="foot")}
        )
        action = managers.ObservationTermCfg(func=mdp.last_action, params={"action_name": "leg"})

    cfg = ManagerBasedRLEnvCfg(decimation=4, episode_length_s=0.2, scene=Scene(num_envs=COUNT, env_spacing=2.0), seed=0)
    cfg.sim.dt, cfg.sim.device, cfg.fuse_torch = 0.005, "cpu", True
    cfg.observations = {"policy": Policy()}
    cfg.actions = {"leg": mdp.JointPositionActionCfg(asset_name="robot", joint_names=["hip", "knee"])}
    cfg.rewards = {
        "stock": managers.RewardTermCfg(func=mdp.joint_deviation_l1, weight=1.0, params=chosen()),
        "own": managers.RewardTermCfg(func=scaled_deviation, weight=1.0, params=chosen()),
        "flag": managers.RewardTermCfg(func=mdp.joint_pos_out_of_manual_limit, weight=1.0, params={"bounds": (5, 6)}),
        "ended": managers.RewardTermCfg(func=mdp.is_terminated_term, weight=1.0, params={"term_keys": "time.*"}),
    }
    cfg.terminations = {"time_out": managers.TerminationTermCfg(func=mdp.time_out, time_out=True)}
    base = {"asset_cfg": SceneEntityCfg("robot", body_names="base")}
    events = {
        "double": (mdp.randomize_rigid_body_mass, base | {"mass_distribution_params": (2, 2), "operation": "scale"}),
        "load": (mdp.randomize_rigid_body_mass, base | {"mass_distribution_params": (1, 1), "operation": "add"}),
        "paint": (mdp.randomize_visual_color, base | {"event_name": "paint", "colors": [(1, 0, 0)]}),
    }
    resets = {
        "root": (mdp.reset_root_state_uniform, {"pose_range": {"yaw": (-3, 3), "spin": 1}, "velocity_range": {}}),
        "joints": (mdp.reset_joints_by_offset, {"position_range": (-0.1, 0.1), "velocity_range": (0, 0)}),
        "wrench": (mdp.apply_external_force_torque, base | {"force_range": (0, 0), "torque_range": (0, 0)}),
        "centre": (mdp.randomize_rigid_body_com, base | {"com_range": {"z": (0.001, 0.001)}}),
    }
    cfg.events = {
        name: managers.EventTermCfg(func=func, mode=mode, params=copy.deepcopy(params))
        for mode, terms in (("startup", events), ("reset", resets))
        for name, (func, params) in terms.items()
    }
    heavier = {"term_name": "stock", "weight": 3.0, "num_steps": 30}
    still = {"address": "events.joints.params.position_range", "modify_fn": narrower, "modify_params": {"after": 30}}
    cfg.curriculum = {
        "heavier": managers.CurriculumTermCfg(func=mdp.modify_reward_weight, params=heavier),
        "still": managers.CurriculumTermCfg(func=mdp.modify_term_cfg, params=still),
    }
    return cfg


@pytest.fixture(scope="module", params=["3.0", "2.x"])
def lab(request, lab_installed):
    with lab_installed(request.param, {"hopper.usd": str(URDF)}):
        from isaaclab.envs import ManagerBasedRLEnv, mdp
        from isaaclab.managers import EventTermCfg, SceneEntityCfg

        env = ManagerBasedRLEnv(hopper_cfg())

        def select(**names):
            (cfg := SceneEntityCfg("robot", **names)).resolve(env.scene)
            return cfg

        def fire(term, env_ids=None, **params):
            """As an event manager would."""
            built = term(EventTermCfg(func=term, mode="reset", params=params), env) if isinstance(term, type) else term
            return built(env, env_ids, **params)

        def read(field):
            return getattr(robot.core.data, field).torch.numpy().copy()

        env.reset()
        robot, is_2x = env.scene["robot"], request.param == "2.x"
        yield SimpleNamespace(env=env, mdp=mdp, robot=robot, is_2x=is_2x, select=select, fire=fire, read=read)
        env.close()


def step(env, count=1):
    return [env.step(torch.randn(COUNT, 2)) for _ in range(count)][-1]


def test_observations_have_the_versions_order_in_a_cfg_and_when_called(lab):
    env, names = lab.env, lab.robot.joint_names
    observed = step(env, 3)[0]["policy"]
    terms = env.observation_manager._group_obs_term_cfgs["policy"]
    torch.testing.assert_close(torch.cat([term.func(env, **term.params) for term in terms], dim=1), observed)
    joints = lab.read("joint_pos")[:, [names.index("knee"), names.index("hip")]]
    np.testing.assert_allclose(observed[:, :2], joints - [-0.4, 0.2], atol=1e-6)
    foot = lab.read("body_link_pose_w")[:, lab.robot.body_names.index("foot")]
    np.testing.assert_allclose(observed[:, 6:9], foot[:, :3] - env.scene.env_origins.numpy(), atol=1e-5)
    for seen, xyzw in ((observed[:, 2:6], lab.read("root_pose")[:, 3:]), (observed[:, 9:13], foot[:, 3:])):
        assert Rotation.from_quat(seen, scalar_first=lab.is_2x).approx_equal(Rotation.from_quat(xyzw), 1e-3).all()


def test_a_users_term_that_calls_a_stock_one_is_captured_and_curricula_break_no_graph(lab):
    env = lab.env
    step(env, 45)
    stock, own, *_ = env.reward_manager._step_reward.T
    torch.testing.assert_close(stock, 1.5 * own)
    assert own.min() > 0
    env.reset()
    assert (lab.read("joint_pos") == lab.read("default_joint_pos")).all()
    blocks = [stage.block for stage in env.core_env.stepper.stages if stage.block]
    assert blocks and [(block.name, block.reason) for block in blocks if block.state == "eager"] == []
    assert not lab.robot.core.data.has_external_wrenches


def test_a_termination_that_serves_as_a_reward_is_one_however_many_joints_meet_it(lab):
    step(lab.env)
    np.testing.assert_allclose(lab.env.reward_manager._step_reward[:, 2], 1, rtol=1e-6)


def test_calls_take_positions_and_give_isaac_labs_shapes(lab):
    env, mdp = lab.env, lab.mdp
    assert str(inspect.signature(mdp.undesired_contacts)) == "(env, threshold, sensor_cfg)"
    height = torch.tensor(lab.read("root_pose")[:, 2])
    assert mdp.base_pos_z(env).equal(height[:, None])
    torch.testing.assert_close(mdp.base_height_l2(env, 0.25), (height - 0.25) ** 2)
    flags = mdp.joint_pos_out_of_manual_limit(env, (-0.39, 9), lab.select(joint_names=["knee", "wag"]))
    assert flags.tolist() == (lab.read("joint_pos")[:, lab.robot.joint_names.index("knee")] < -0.39).tolist()
    before = lab.read("root_velocity")
    mdp.reset_root_state_uniform(env, torch.tensor([3]), {}, {"x": (7, 7)})
    before[3] = [7, 0, 0, 0, 0, 0]
    assert (lab.read("root_velocity") == before).all()
    with pytest.raises(TypeError, match="target_height"):
        mdp.base_height_l2(env)


def test_a_subclass_runs_its_own_code_around_the_stock_term(lab):
    class Twice(lab.mdp.randomize_actuator_gains):
        def __call__(self, env, env_ids, **params):
            super().__call__(env, env_ids, **params)
            lab.robot.core.data.joint_stiffness.torch[env_ids] *= 2

    params = {"asset_cfg": lab.select(), "stiffness_distribution_params": (5, 5)}
    assert Twice.as_warp(lab.env, params) is None
    lab.fire(Twice, torch.tensor([0]), **params)
    stiffness = [dict(zip(lab.robot.joint_names, row, strict=True)) for row in lab.read("joint_stiffness")[:2]]
    assert stiffness == [{"hip": 10, "knee": 10, "wag": 0}, {"hip": 8, "knee": 8, "wag": 0}]  # wag has no actuator


def test_masses_build_on_each_other_in_3_0_and_centres_add_up_in_2_x(lab):
    mass = 3 if lab.is_2x else 5
    np.testing.assert_allclose(lab.read("body_mass")[:, 0], mass)
    np.testing.assert_allclose(lab.read("body_inertia")[:, 0, 0], 0.02 * mass / 2, rtol=1e-4)
    before = lab.read("body_com_pos_b")[:, 0, 2]
    lab.env.reset()
    np.testing.assert_allclose(lab.read("body_com_pos_b")[:, 0, 2], before + 0.001 if lab.is_2x else 0.001, atol=1e-7)
    before = lab.read("body_com_pos_b")
    lab.fire(lab.mdp.randomize_rigid_body_com, com_range={"x": (-0.01, 0.01)}, asset_cfg=lab.select())
    moved = (lab.read("body_com_pos_b") - before)[..., 0]
    assert np.ptp(moved, axis=1).max() < 1e-7 < moved.std()


def test_materials_come_from_buckets_unless_the_cfg_is_newtons(lab, monkeypatch):
    ranges = {"static_friction_range": (1, 2), "dynamic_friction_range": (0.2, 0.4), "restitution_range": (0, 0)}
    params = ranges | {"num_buckets": 5, "asset_cfg": lab.select(body_names=["thigh", "foot"])}
    bodies = [lab.robot.body_names[shape.body] for shape in lab.robot.core.model.shapes]
    drawn, before = np.isin(bodies, ["thigh", "foot"]), lab.read("shape_friction")
    lab.fire(lab.mdp.randomize_rigid_body_material, **params)
    friction = lab.read("shape_friction")
    assert (friction[:, ~drawn] == before[:, ~drawn]).all() and np.ptp(friction[:, drawn], axis=1).any()
    assert len(values := np.unique(friction[:, drawn])) == 5 and 0.2 <= values.min() < values.max() <= 0.4
    if not lab.is_2x:
        from isaaclab_newton.physics import NewtonCfg

        monkeypatch.setattr(lab.env.cfg.sim, "physics", NewtonCfg())
        lab.fire(lab.mdp.randomize_rigid_body_material, **params)
        assert stats.kstest(lab.read("shape_friction")[:, drawn].ravel(), stats.uniform(1, 1).cdf).pvalue > 0.001


def test_joint_parameters_gravity_and_wrenches_reach_the_engines_buffers(lab):
    mdp, hip, ids = lab.mdp, lab.robot.joint_names.index("hip"), torch.tensor([1, 2])
    params = {"asset_cfg": lab.select(joint_names="hip"), "operation": "add"}
    for _ in range(2):
        draws = {"armature_distribution_params": (0.1, 0.1), "upper_limit_distribution_params": (-0.4, -0.4)}
        lab.fire(mdp.randomize_joint_parameters, ids, **params, **draws)
    np.testing.assert_allclose(lab.read("joint_armature")[:3, hip], [0, 0.1, 0.1])
    np.testing.assert_allclose(lab.read("joint_pos_limits")[:3, hip, 1], [1.4, 1, 1], rtol=1e-5)
    with pytest.raises(ConfigError, match="lower limit above"):
        lab.fire(mdp.randomize_joint_parameters, **params, lower_limit_distribution_params=(0, 3))

    bounds = ([0, 0, 1], [0, 0, 2])
    lab.fire(mdp.randomize_physics_scene_gravity, ids, gravity_distribution_params=bounds, operation="add")
    assert len(gravity := np.unique(lab.read("gravity")[:, 2])) == 1 and -8.81 < gravity[0] < -7.81

    mdp.apply_external_force_torque(lab.env, ids, (2, 2), (0, 0), lab.select(body_names="base"))
    assert lab.read("external_wrench_b")[:3, :, 0].tolist() == [[0, 0, 0, 0], [2, 0, 0, 0], [2, 0, 0, 0]]
    mdp.reset_scene_to_default(lab.env, ids, True)
    assert (lab.read("joint_pos_target")[1:3] == lab.read("default_joint_pos")[1:3]).all()


def test_gains_and_joint_parameters_are_absolute_by_default_and_a_mass_needs_its_operation(lab):
    mdp, knee, last = lab.mdp, lab.robot.joint_names.index("knee"), torch.tensor([COUNT - 1])
    chosen = {"asset_cfg": lab.select(joint_names="knee")}
    lab.fire(mdp.randomize_actuator_gains, last, **chosen, damping_distribution_params=(0.5, 0.5))
    lab.fire(mdp.randomize_joint_parameters, last, **chosen, armature_distribution_params=(0.02, 0.02))
    np.testing.assert_allclose(lab.read("joint_damping")[-2:, knee], [0.2, 0.5])
    np.testing.assert_allclose(lab.read("joint_armature")[-2:, knee], [0, 0.02])
    with pytest.raises((ConfigError, TypeError), match="operation"):
        lab.fire(mdp.randomize_rigid_body_mass, **chosen, mass_distribution_params=(1, 2))


def test_a_root_is_reset_about_its_default_in_the_worlds_axes_and_a_push_adds_to_its_velocity(lab):
    env, rows = lab.env, torch.tensor([4, 5])
    pose = {axis: (x, x) for axis, x in {"x": 0.1, "z": 0.2, "roll": 0.3, "pitch": -0.5, "yaw": 2.0}.items()}
    lab.fire(lab.mdp.reset_root_state_uniform, rows, pose_range=pose, velocity_range={"x": (1, 1), "yaw": (2, 2)})
    lab.mdp.push_by_setting_velocity(env, rows[1:], {"x": (0.5, 0.5)})
    placed = lab.read("root_link_pose_w")[4:6]
    np.testing.assert_allclose(placed[:, :3] - env.scene.env_origins[4:6].numpy(), [[0.1, 0, 0.8]] * 2, atol=1e-5)
    assert Rotation.from_quat(placed[:, 3:]).approx_equal(Rotation.from_euler("xyz", [0.3, -0.5, 2]), 1e-3).all()
    np.testing.assert_allclose(lab.read("root_velocity")[4:6], [[1, 0, 0, 0, 0, 2], [1.5, 0, 0, 0, 0, 2]])


def test_only_the_chosen_joints_are_reset_within_their_limits_but_all_before_2_2(lab, monkeypatch):
    def positions_after_reset():
        lab.robot.core.data.joint_pos.torch[6] = 0.1
        lab.mdp.reset_joints_by_offset(lab.env, torch.tensor([6]), (1, 1), (0, 0), lab.select(joint_names="knee"))
        return dict(zip(lab.robot.joint_names, lab.read("joint_pos")[6], strict=True))

    assert positions_after_reset() == pytest.approx({"hip": 0.1, "knee": 0.5, "wag": 0.1})
    monkeypatch.setattr(versions, "installed", versions.parse("2.1"))
    assert positions_after_reset() == pytest.approx({"hip": 1.2, "knee": 0.5, "wag": 0.8})


def test_a_modify_fn_gets_the_ids_and_none_is_a_value(lab):
    def modify(modify_fn):
        params = {"address": "rewards.own.params.note", "modify_fn": modify_fn}
        lab.mdp.modify_term_cfg(SimpleNamespace(params=params), lab.env)(lab.env, [2, 7], **params)
        return own["note"]

    own = lab.env.reward_manager.get_term_cfg("own").params
    with mock.patch.dict(own, note=[1]):
        assert modify(lambda env, env_ids, old: old + env_ids) == [1, 2, 7]
        assert modify(lambda env, env_ids, old: lab.mdp.modify_term_cfg.NO_CHANGE) == [1, 2, 7]
        assert modify(lambda env, env_ids, old: None) is None


def test_the_private_helper_draws_only_the_chosen_block(lab):
    from isaaclab.envs.mdp.events import _randomize_prop_by_op

    data = torch.full((3, 400), 2.0)
    assert _randomize_prop_by_op(data, (0.1, 10), torch.tensor([1]), list(range(399)), "scale", "log_uniform") is data
    assert (data[[0, 2]] == 2).all() and data[1, 399] == 2
    assert stats.kstest(data[1, :399], stats.loguniform(0.2, 20).cdf).pvalue > 0.001


def test_what_cannot_work_is_refused_and_what_means_nothing_is_listed(lab):
    mdp, robot = lab.mdp, {"asset_cfg": lab.select()}
    assert {"randomize_visual_color", "reset_root_state_uniform's pose_range['spin']"} <= notices.accepted().keys()
    with pytest.raises(UnsupportedError, match="tendons"):
        lab.fire(mdp.randomize_fixed_tendon_parameters, **robot)
    with pytest.raises(UnsupportedError, match="rest_offset"):
        lab.fire(mdp.randomize_rigid_body_collider_offsets, **robot, rest_offset_distribution_params=(0, 0.01))
    with pytest.raises(ConfigError, match="positive factors"):
        lab.fire(mdp.randomize_rigid_body_mass, **robot, mass_distribution_params=(0, 1), operation="scale")
    with pytest.raises(ConfigError, match="rigid object"):
        lab.fire(mdp.randomize_rigid_body_scale, **robot, scale_range=(1, 2))


def test_only_a_function_of_the_step_count_runs_between_steps(lab):
    def is_schedule(function):
        cfg = SimpleNamespace(params={"address": "cfg.decimation", "modify_fn": function})
        return lab.mdp.modify_env_param(cfg, lab.env).is_schedule

    assert is_schedule(narrower)
    assert not is_schedule(lambda env, env_ids, old: old + env.common_step_counter)
    assert not is_schedule(lambda env, env_ids, old: env.common_step_counter * len(env_ids))
    assert not is_schedule(lambda env, env_ids, old: env.common_step_counter + env.reward_buf.mean())


def test_events_in_torch_are_fused_and_touch_only_the_envs_that_reset(lab):
    from isaaclab.envs import ManagerBasedRLEnv
    from isaaclab.managers import EventTermCfg, SceneEntityCfg

    mdp, cfg, some = lab.mdp, hopper_cfg(), (0.01, 0.02)
    bodies = {"asset_cfg": SceneEntityCfg("robot", body_names=["base", "foot"])}
    joints = {"asset_cfg": SceneEntityCfg("robot", joint_names="knee"), "operation": "add"}
    ranges = dict.fromkeys(("static_friction_range", "dynamic_friction_range"), (0.3, 0.9))
    limits = {f"{name}_distribution_params": some for name in ("armature", "upper_limit")}
    events = {
        "joint_pos_target": (mdp.reset_scene_to_default, {"reset_joint_targets": True}),
        "shape_friction": (
            mdp.randomize_rigid_body_material,
            bodies | ranges | {"restitution_range": (0, 0), "num_buckets": 4096},
        ),
        "body_mass": (mdp.randomize_rigid_body_mass, bodies | {"mass_distribution_params": some, "operation": "add"}),
        "body_com_pos_b": (mdp.randomize_rigid_body_com, bodies | {"com_range": {"x": some}}),
        "joint_armature": (mdp.randomize_joint_parameters, joints | limits),
        "joint_damping": (mdp.randomize_actuator_gains, joints | {"damping_distribution_params": some}),
        "external_wrench_b": (mdp.apply_external_force_torque, bodies | {"force_range": some, "torque_range": some}),
    }
    cfg.curriculum = None
    cfg.events = {
        field: EventTermCfg(func=func, mode="reset", params=copy.deepcopy(params))
        for field, (func, params) in events.items()
    }
    with contextlib.closing(ManagerBasedRLEnv(cfg)) as env:
        env.reset()
        env.episode_length_buf[:] = torch.arange(COUNT) % 10
        step(env, 8)
        fields = {name: getattr(env.scene["robot"].core.data, name).torch for name in list(events)[1:]}
        before = {name: each.clone() for name, each in fields.items()}
        was_reset = step(env)[3]
        assert 0 < was_reset.sum() < COUNT
        for name, each in fields.items():
            assert (each != before[name]).flatten(1).any(dim=1).equal(was_reset), name
        blocks = [stage.block for stage in env.core_env.stepper.stages if stage.block]
        assert {block.name: block.reason for block in blocks if not block.is_captured} == {}


def test_a_curriculum_reaches_noise_commands_and_terminations_in_a_running_step(lab):
    from isaaclab import managers
    from isaaclab.envs import ManagerBasedRLEnv
    from isaaclab.utils.noise import UniformNoiseCfg

    def later(env, env_ids, old, value):
        return value if env.common_step_counter > 12 else mdp.modify_term_cfg.NO_CHANGE

    mdp, cfg = lab.mdp, hopper_cfg()
    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(1, 1), lin_vel_y=(0, 0), ang_vel_z=(0, 0))
    cfg.commands = {
        "go": mdp.UniformVelocityCommandCfg(asset_name="robot", resampling_time_range=(9, 9), ranges=ranges)
    }
    noise, policy = UniformNoiseCfg(n_min=0.0, n_max=0.0), managers.ObservationGroupCfg(enable_corruption=True)
    policy.go = managers.ObservationTermCfg(func=mdp.generated_commands, params={"command_name": "go"}, noise=noise)
    cfg.observations, cfg.rewards, cfg.events = {"policy": policy}, {}, {}
    low = managers.TerminationTermCfg(func=mdp.root_height_below_minimum, params={"minimum_height": -9.0})
    cfg.terminations["low"] = low
    changes = {
        "commands.go.ranges.lin_vel_x": (2, 2),
        "observations.policy.go.noise.n_max": 0.5,
        "terminations.low.params.minimum_height": 9.0,
    }
    cfg.curriculum = {
        address.partition(".")[0]: managers.CurriculumTermCfg(
            func=mdp.modify_term_cfg, params={"address": address, "modify_fn": later, "modify_params": {"value": value}}
        )
        for address, value in changes.items()
    }
    with contextlib.closing(ManagerBasedRLEnv(cfg)) as env:
        env.reset()
        observed, _, terminated, *_ = step(env, 11)
        assert (observed["policy"] == torch.tensor([1, 0, 0])).all() and not terminated.any()
        observed, _, terminated, *_ = step(env, 11)
        noise = observed["policy"] - torch.tensor([2, 0, 0])
        assert 0 <= noise.min() < noise.max() - 0.4 < 0.1 and terminated.all()
