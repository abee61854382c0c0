"""Randomisation and sensors, in an env that is made of terms."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pytest
import torch

from isogym.assets import ImplicitActuatorCfg
from isogym.configs import replace
from isogym.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isogym.envs.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, SceneEntityCfg
from isogym.scene import InteractiveSceneCfg
from isogym.sensors import ContactSensorCfg, FrameTransformerCfg, GridPatternCfg, ImuCfg, RayCasterCfg
from isogym.sim import SimulationCfg
from isogym.tasks.robots import ANT_CFG
from isogym.testing.rig import NUM_ENVS, Contract, skipping_unsupported
from isogym.usd import GroundPlaneCfg

_ROBOT, _STEPS = "{ENV_REGEX_NS}/robot", 30
_RANDOMISED: dict[str, tuple[Any, str, Any, Any]] = {
    "friction": (mdp.randomize_rigid_body_material, "dynamic_friction_range", (1.0, 1.0), (0.05, 0.2)),
    "mass": (mdp.randomize_rigid_body_mass, "mass_distribution_params", (1.0, 1.0), (2.0, 3.0)),
    "com": (mdp.randomize_rigid_body_com, "com_range", {}, {"x": (0.1, 0.2)}),
    "stiffness": (mdp.randomize_actuator_gains, "stiffness_distribution_params", (1.0, 1.0), (0.3, 0.6)),
    "damping": (mdp.randomize_actuator_gains, "damping_distribution_params", (1.0, 1.0), (2.0, 3.0)),
    "armature": (mdp.randomize_joint_parameters, "armature_distribution_params", (1.0, 1.0), (2.0, 3.0)),
    "push": (mdp.push_by_setting_velocity, "velocity_range", {}, {"y": (0.5, 1.0)}),
}
"""Each term's function and parameter, with a range that changes nothing, and one that does."""


def sensing_ant_cfg() -> ManagerBasedRLEnvCfg:
    actuator = ImplicitActuatorCfg([".*"], stiffness=20.0, damping=1.0, armature=0.05)
    entities = {
        "robot": replace(ANT_CFG, actuators={"all": actuator}),
        "ground": GroundPlaneCfg(),
        "contact": ContactSensorCfg(f"{_ROBOT}/.*_foot", history_length=2, track_air_time=True),
        "imu": ImuCfg(_ROBOT),
        "scan": RayCasterCfg(_ROBOT, pattern_cfg=GridPatternCfg(1.0, (1.0, 0.0)), ray_alignment="yaw"),
        "feet": FrameTransformerCfg(_ROBOT, target_frames=[FrameTransformerCfg.FrameCfg(f"{_ROBOT}/.*_foot")]),
    }
    events = {
        name: EventTermCfg(function, "interval" if name == "push" else "reset", (0.2, 0.2), params={key: neutral})
        for name, (function, key, neutral, _) in _RANDOMISED.items()
    }
    sensed = {"imu_lin_acc": "imu", "imu_ang_vel": "imu", "height_scan": "scan"}
    observations: Any = {
        name: ObservationTermCfg(getattr(mdp, name), params={"sensor_cfg": SceneEntityCfg(sensor)})
        for name, sensor in sensed.items()
    }
    return ManagerBasedRLEnvCfg(
        sim=SimulationCfg(dt=1 / 120),
        decimation=2,
        episode_length_s=(_STEPS + 1) / 60,
        scene=InteractiveSceneCfg(entities=entities),
        actions={"legs": mdp.JointPositionActionCfg(scale=0.3)},
        observations={"policy": ObservationGroupCfg(terms=observations)},
        rewards={"alive": RewardTermCfg(mdp.is_alive, 1.0)},
        events=events,
    )


def _episode(env: Any) -> torch.Tensor:
    """The root's path, through all but the last step."""
    env.reset(seed=0)
    path = []
    for step in range(_STEPS):
        env.step(torch.sin(0.3 * step + torch.arange(8.0)).expand(NUM_ENVS, -1))
        path.append(env.scene["robot"].data.root_pose.torch.clone())
    return torch.cat(path, dim=1)


def _randomise_all(env: Any) -> None:
    for name, (_, key, _, changed) in _RANDOMISED.items():
        env.cfg.events[name].params[key] = changed


class TermContract(Contract):
    """Randomisation and sensors, in a manager-based env."""

    @contextlib.contextmanager
    def _ant(self, num_envs: int = NUM_ENVS) -> Iterator[Any]:
        options: Any = {"physics": self.physics, "device": self.device, "num_envs": num_envs, "seed": 0}
        with skipping_unsupported(), ManagerBasedRLEnv(sensing_ant_cfg(), **options) as env:
            yield env

    def test_each_randomisation_changes_the_motion_after_capture_and_leaves_nothing_behind(self) -> None:
        with self._ant() as env:
            nominal = _episode(env)
            for name, (_, key, neutral, changed) in _RANDOMISED.items():
                env.cfg.events[name].params[key] = changed
                assert (_episode(env) - nominal).abs().amax(1).min() > 3e-3, name
                env.cfg.events[name].params[key] = neutral
            assert (_episode(env) - nominal).abs().max() < 3e-4

    def test_a_thousand_resets_keep_each_parameter_in_its_range(self) -> None:
        with self._ant() as env:
            env.reset()
            data, fields = env.scene["robot"].data, {"mass": "body_mass", "stiffness": "joint_stiffness"}
            fields |= {"damping": "joint_damping", "armature": "joint_armature"}
            nominal = {name: getattr(data, field).torch.clone() for name, field in fields.items()}
            centres = data.body_com_pos_b.torch.clone()
            _randomise_all(env)
            for _ in range(1000):
                env.reset()
            drawn = {name: getattr(data, field).torch / nominal[name] for name, field in fields.items()}
            drawn |= {"friction": data.shape_friction.torch, "com": (data.body_com_pos_b.torch - centres)[..., 0]}
            for name, values in drawn.items():
                least, most = (0.1, 0.2) if name == "com" else _RANDOMISED[name][3]
                assert least - 1e-5 <= values.min() < values.max() <= most + 1e-5, name

    @pytest.mark.parametrize("num_envs", [1, 127, 128, 4096, 16384])
    def test_any_number_of_envs_lands_with_all_randomisation_on(self, num_envs: int) -> None:
        if self.device == "cpu":
            pytest.skip("blocks of threads, and buffers that scale, are a GPU's")
        with self._ant(num_envs) as env:
            _randomise_all(env)
            env.reset()
            for _ in range(_STEPS):
                *_, info = env.step(torch.ones(env.action_shape))
            assert not info["divergences"].any() and env.scene["contact"].data.net_forces_w.torch.any()
            env.sim.physics_manager.raise_faults()

    def test_after_a_reset_forces_read_zero_and_poses_are_fresh(self) -> None:
        with self._ant() as env:
            env.reset()
            contact, feet = env.scene["contact"].data, env.scene["feet"].data
            at_the_start = feet.target_pos_source.numpy().copy()
            env.cfg.events["push"].params["velocity_range"] = {"yaw": (1.0, 1.0)}
            for _ in range(_STEPS):
                env.step(torch.full((NUM_ENVS, 8), 0.2))
            assert contact.net_forces_w.torch.any() and contact.last_air_time.torch.any()
            assert feet.target_pos_source.numpy() != pytest.approx(at_the_start, abs=1e-3)
            observations, _, _, truncated, info = env.step(torch.zeros(NUM_ENVS, 8))
            assert truncated.all() and info["final_obs"]["policy"].abs().amax(1).min() > 1
            assert observations["policy"].abs().max() < 1e-6  # the Ant starts at the scan's offset, 0.5 m
            assert not any(each.torch.any() for each in vars(contact).values() if each is not None)
            assert feet.target_pos_source.numpy() == pytest.approx(at_the_start, abs=1e-6)
