import zipfile
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import isogym
from examples.cartpole_torch import CartpoleEnv, CartpoleEnvCfg
from isogym.assets import DelayedPDActuatorCfg
from isogym.envs import EnvState
from isogym.errors import ConfigError, LifecycleError

CARTPOLE, ANT = "Cartpole-Direct-v0", "Ant-Direct-v0"


def make(task, num_envs=8, seed=0, edit=lambda cfg: None, **options):
    cfg = isogym.load_task_cfg(task)
    cfg.episode_length_s = 70 * cfg.sim.dt * cfg.decimation
    edit(cfg)
    return gym.make(task, cfg=cfg, num_envs=num_envs, seed=seed, **{"device": "cpu"} | options)


def run(env, steps, alike=False):
    """Everything that the steps give, as a row for each env."""
    rows, rng = [], np.random.default_rng(0)
    for _ in range(steps):
        *results, info = env.step(np.resize(rng.uniform(-1, 1, env.action_shape[alike:]), env.action_shape))
        for each in (*results, info["final_obs"], info["episode"]["r"]):
            rows += [part.reshape(env.num_envs, -1).float().clone() for part in torch.utils._pytree.tree_leaves(each)]
    return torch.cat(rows, dim=1)


def with_every_memory(cfg):
    cfg.scene.entities["robot"].actuators = {"legs": DelayedPDActuatorCfg([".*"], 25.0, 0.5, max_delay=3)}
    cfg.observations["policy"].terms["joint_pos"].history_length = 3
    cfg.observations["policy"].terms["joint_vel"].delay_max_lag = 2
    cfg.events["push_robot"].interval_range_s = cfg.commands["base_velocity"].resampling_time_range = (0.2, 0.6)
    cfg.events["base_mass"].mode = "reset"


def small_and_slow(cfg):
    cfg.scene.camera.width, cfg.scene.camera.height, cfg.scene.camera.update_period = 16, 12, 0.05
    cfg.scene.camera.randomization.position = (0.2, 0.2, 0.2)
    cfg.scene.camera.randomization.colors = {"{ENV_REGEX_NS}/.*": ((0, 0, 0), (1, 1, 1))}


def early_costs(cfg):
    for term in cfg.curriculum.values():
        term.params["num_steps"] = 60


@pytest.mark.parametrize(
    ("task", "edit"),
    [
        (ANT, None),
        ("Pendulum-MARL-Direct-v0", None),
        ("Cartpole-Camera-Direct-v0", small_and_slow),
        ("Reach-Franka-v0", early_costs),
        pytest.param("Velocity-Rough-Go1-v0", None, marks=pytest.mark.slow),
        pytest.param("Velocity-Flat-Go1-v0", with_every_memory, marks=pytest.mark.slow),
        pytest.param("Lift-Cube-Franka-v0", None, marks=pytest.mark.slow),
        pytest.param("Pick-Suction-Franka-v0", None, marks=pytest.mark.slow),
    ],
)
def test_200_steps_repeat_bit_for_bit_here_and_in_copies_from_a_file(task, edit, device, tmp_path):
    options = {"edit": edit or (lambda cfg: None), "device": device}
    with make(task, **options) as env:
        env.reset()
        run(env, 40)
        state, seen = env.get_state(), env.stepper.observations()
        seen = {group: each.clone() for group, each in seen.items()}
        expected = run(env, 200, alike=True)
        assert env.episodes.collect().episodes >= 2 * env.num_envs
        for group, each in env.set_state(state).items():
            assert torch.equal(each, seen[group])
        assert env.common_step_counter == 40
        assert torch.equal(run(env, 200, alike=True), expected)
    state[5].save(tmp_path / "one env.npz")
    with make(task, num_envs=3, seed=1, **options) as other:
        other.set_state(EnvState.load(tmp_path / "one env.npz"))
        assert torch.equal(run(other, 200, alike=True), expected[[5, 5, 5]])


def test_env_ids_set_only_those_envs_and_the_last_observations_stay():
    with make(ANT) as env:  # its gears, one for each of 8 joints, are no array of envs
        env.reset()
        env.gears *= 1
        state = env.get_state()
        first = state.arrays["observations/policy"]
        last = env.step(torch.ones(env.action_shape))[0]["policy"]
        kept = last.clone()
        observations = env.set_state(state, env_ids=[6, 1])["policy"]
        assert torch.equal(last, kept) and env.common_step_counter == 1
        kept[[6, 1]] = first[[6, 1]]
        assert torch.equal(observations, kept) and env.episode_length_buf.tolist() == [1, 0, 1, 1, 1, 1, 0, 1]
        assert torch.equal(env.set_state(state[[2, 3]], env_ids=[6, 1])["policy"][[6, 1]], first[[2, 3]])
        origin = env.scene["robot"].data.root_pos_w.torch[6] - env.scene.env_origins[6]
        assert origin.tolist() == pytest.approx([0, 0, 0.5])


class Remembering(CartpoleEnv):
    def _setup_scene(self):
        self.weights, self.total = torch.arange(4.0), torch.zeros(4)  # as many weights as envs
        self.calls, self.frames = 0, deque([torch.zeros(4, 4)] * 2, maxlen=2)

    def _get_observations(self):
        self.calls += 1
        self.frames.append(super()._get_observations()["policy"])
        self.total += self.frames[0][:, 0]
        return {"policy": self.frames[0] * self.weights + self.total[:, None] + self.calls}


def test_a_torch_tasks_own_attributes_and_random_numbers_are_kept(tmp_path):
    def new(seed):
        return Remembering(CartpoleEnvCfg(episode_length_s=0.2), num_envs=4, device="cpu", seed=seed)

    with new(0) as env:
        env.reset()
        run(env, 5)
        env.get_state().save(tmp_path / "state")
        expected, state = run(env, 30), EnvState.load(tmp_path / "state")
    with new(1) as env:
        env.set_state(state)
        assert torch.equal(run(env, 30), expected)
        env.set_state(state[3])
        rows = run(env, 5, alike=True)
        assert env.weights.tolist() == [0, 1, 2, 3] and (rows == rows[0]).all()


def test_a_state_moves_to_another_backend_and_device(device):
    with make(ANT) as env:
        env.reset()
        env.scene["robot"].set_masses_index(masses=torch.rand(8, 9) + 0.2)
        run(env, 30)
        state, before = env.get_state(), env.scene["robot"].data.joint_pos.numpy().copy()
        run(env, 3)
        expected = env.scene["robot"].data.joint_pos.numpy()
    with make(ANT, physics="newton_mjwarp", device=device, seed=1) as env:
        env.set_state(state)
        run(env, 3)
        assert abs(env.scene["robot"].data.joint_pos.numpy() - expected).max() < 0.05 * abs(expected - before).max()


def test_a_file_of_format_1_opens_whole():
    state = EnvState.load(Path(__file__).with_name("ant_format_1.npz"))
    with make(ANT, num_envs=len(state)) as env:
        env.set_state(state)
        assert env.common_step_counter == 30
        arrays = env.get_state().arrays
        assert not arrays.pop("solver/fused/0/remainders").any()  # the file predates it, so it starts cold
        torch.testing.assert_close(arrays, state.arrays, rtol=0, atol=0)


def test_a_state_that_does_not_fit_changes_nothing():
    with make(CARTPOLE) as cartpole, make(ANT) as ant:
        with pytest.raises(LifecycleError, match=r"reset\(\) before get_state"):
            ant.get_state()
        cartpole.reset(), ant.reset()
        before = ant.get_state()
        for state, ids, message in [
            (cartpole.get_state(), None, "another task or scene. For 'actions', it has shape"),
            (before[:3], None, "has 3 envs"),
            (before, [8], "between 0 and 7"),
            (before.arrays, None, "got dict"),
        ]:
            with pytest.raises(ConfigError, match=message):
                ant.set_state(state, ids)
        torch.testing.assert_close(ant.get_state().arrays, before.arrays, rtol=0, atol=0)


def test_a_state_may_lack_only_an_array_that_its_part_has_added_since(monkeypatch):
    with make(CARTPOLE) as env:
        env.reset()
        state = env.get_state()
        del state.arrays[next(name for name in state.arrays if name.endswith("/joint_acc"))]
        for revision, added in ((0, {"joint_vel": 1}), (1, {"joint_a*": 1})):
            monkeypatch.setattr(env.scene["robot"], "saved_since", added)
            state.values["revision"] = revision
            with pytest.raises(ConfigError, match="joint_acc"):
                env.set_state(state)
        del state.values["revision"]
        run(env, 2)
        env.set_state(state)
        torch.testing.assert_close({name: env.get_state().arrays[name] for name in state.arrays}, state.arrays)


def test_a_bad_file_is_named(tmp_path):
    good, path = Path(__file__).with_name("ant_format_1.npz").read_bytes(), tmp_path / "state.npz"
    with pytest.raises(ConfigError, match="No such state"):
        EnvState.load(path)
    for contents in (b"", b"hello", good[:2000], good[:900] + bytes(64) + good[964:]):
        path.write_bytes(contents)
        with pytest.raises(ConfigError, match="damaged"):
            EnvState.load(path)
    for members, message in [
        ({"header": np.array('{"format_version": 2}')}, "newer isogym"),
        ({"header": np.array(print)}, "damaged"),
    ]:
        np.savez(path, **members)
        assert zipfile.is_zipfile(path)
        with pytest.raises(ConfigError, match=message):
            EnvState.load(path)
