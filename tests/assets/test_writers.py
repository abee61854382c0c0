import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isogym.assets import ImplicitActuatorCfg
from isogym.backends.fused import FusedCfg
from isogym.errors import ConfigError
from isogym.tasks.robots import ANT_CFG
from isogym.testing.rig import Contract

subsets = st.lists(st.integers(0, 7), unique=True)


class Fused(Contract):
    physics = FusedCfg()


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def rig(request):
    contract = Fused()
    contract.device = request.param
    with contract.rig(ANT_CFG.replace(soft_joint_pos_limit_factor=0.5)) as rig:
        yield rig


@given(envs=subsets, joints=subsets)
def test_the_index_and_mask_forms_write_the_same_cells(rig, envs, joints):
    values, expected, cells = np.arange(1.0, 65).reshape(8, 8), np.zeros((8, 8)), np.ix_(envs, joints)
    expected[cells] = values[cells]
    rig.robot.write_joint_state_to_sim_index(position=0.0, velocity=0.0)
    rig.robot.write_joint_position_to_sim_index(position=values[cells], env_ids=envs, joint_ids=joints)
    masks = {"env_mask": np.isin(range(8), envs), "joint_mask": np.isin(range(8), joints)}
    rig.robot.write_joint_velocity_to_sim_mask(velocity=values, **masks)
    assert (rig.data.joint_pos.numpy() == expected).all() and (rig.data.joint_vel.numpy() == expected).all()


def test_a_masked_wrench_replaces_the_one_in_the_other_axes(rig):
    composer, chosen = rig.robot.permanent_wrench_composer, np.arange(8) == 3
    composer.set_forces_and_torques_index(torques=1.0)
    composer.set_forces_and_torques_mask(forces=2.0, env_mask=chosen, is_global=True)
    in_link, in_world = (each.numpy()[:, 0] for each in rig.data.allocate_external_wrenches())
    assert (in_link == np.outer(~chosen, [0, 0, 0, 1, 1, 1])).all()
    assert (in_world == np.outer(chosen, [2, 2, 2, 0, 0, 0])).all()


def test_world_poses_include_the_env_origin(rig):
    quarter_turn = [0, 0, np.sqrt(0.5), np.sqrt(0.5)]
    rig.robot.write_root_pose_to_sim_index(root_pose=[[1, 2, 3, *quarter_turn]], env_ids=[5])
    rig.robot.write_root_velocity_to_sim_index(root_velocity=[[1, 0, 0, 0, 2, 0]], env_ids=[5])
    assert rig.data.root_pos_w.numpy()[5] == pytest.approx([1, 2, 3])
    assert rig.data.root_pose.numpy()[5, :3] == pytest.approx([1, 2, 3] - rig.scene.env_origins[5].cpu().numpy())
    assert rig.data.root_lin_vel_b.numpy()[5] == pytest.approx([0, -1, 0], abs=1e-6)
    assert rig.data.root_ang_vel_b.numpy()[5] == pytest.approx([2, 0, 0], abs=1e-6)
    assert rig.data.heading_w.numpy()[5] == pytest.approx(np.pi / 2)


def test_soft_limits_follow_the_limits(rig):
    soft = rig.data.soft_joint_pos_limits
    rig.robot.write_joint_position_limit_to_sim_index(limits=[0.0, 4.0], joint_ids=[2])
    assert soft.numpy()[0, 2].tolist() == [1, 3]


def test_a_bad_write_changes_nothing(rig):
    before = rig.data.joint_pos.numpy().copy()
    with pytest.raises(ConfigError, match=r"must have shape \(8, 8\), got \(3,\)"):
        rig.robot.write_joint_state_to_sim_index(position=9.0, velocity=[1, 2, 3])
    with pytest.raises(ConfigError, match="between 0 and 7"):
        rig.robot.write_joint_position_to_sim_index(position=9.0, env_ids=[0, 8])
    with pytest.raises(ConfigError, match="use the _mask form"):
        rig.robot.write_joint_position_to_sim_index(position=9.0, env_ids=[True] * 8)
    assert (rig.data.joint_pos.numpy() == before).all()


def test_two_actuators_cannot_share_a_joint():
    robot = ANT_CFG.replace(actuators={name: ImplicitActuatorCfg([".*_foot"]) for name in "ab"})
    with pytest.raises(ConfigError, match="both select 'front_left_foot'"), Fused().rig(robot):
        pass
