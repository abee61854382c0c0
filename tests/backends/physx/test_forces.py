"""The forces that PhysX is given for actuators, tendons and fluids. C MuJoCo, with its own turned off, takes them."""

import copy

import mujoco
import numpy as np
import pytest
import warp as wp

from isogym.assets import ArticulationState
from isogym.backends.fused import FusedCfg
from isogym.backends.physx.forces import LineForces
from isogym.backends.physx.forces.fluid import Medium, fluid_wrench, make_medium
from isogym.testing import whole_models
from isogym.testing.oracle.twins import draw_states
from isogym.testing.rig import NUM_ENVS
from tests.backends.physx.machines import (
    FREE,
    HELD,
    PINCER,
    assert_close_in_time,
    assert_pincer_turns_as_one,
    errors_in_time,
)


def open_twin(folder, parts):
    """`fused` only holds the buffers, and never steps."""
    contract = whole_models.WholeModelContract()
    contract.physics = FusedCfg()
    return contract._twin(folder, list(parts))


class Driven:
    """Steps a twin's scene in a MuJoCo that has only its bodies and joints."""

    def __init__(self, twin):
        self.twin, self.sim, self.bare = twin, twin.scene.sim, copy.copy(twin.model)
        self.lines, bare = LineForces(self.sim, self.sim.cfg.dt), self.bare
        bare.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION | mujoco.mjtDisableBit.mjDSBL_EQUALITY
        for name in ("stiffness", "damping", "limited", "frictionloss"):
            getattr(bare, f"tendon_{name}")[:] = 0
        bare.jnt_limited[:], bare.jnt_actgravcomp[:] = 0, 0

    def step(self):
        twin, model, states = self.twin, self.bare, [mujoco.MjData(self.bare) for _ in range(NUM_ENVS)]
        for robot in self.sim.articulations:
            robot.data.applied_effort.torch.zero_()
        self.sim.dispatcher.replay(self.lines.issue_forces)
        for env, (data, *state) in enumerate(zip(states, *twin.state(), strict=True)):
            data.qpos, data.qvel = state
            for robot in (each for each in self.sim.articulations if self.lines.on(each) is not None):
                force, root = self.lines.on(robot).numpy()[env], model.body(robot.body_names[-1]).rootid[0]
                if robot.is_fixed_base:
                    data.qfrc_applied[model.body_rootid[model.dof_bodyid] == root] = force
                else:
                    data.xfrc_applied[root] = force
            mujoco.mj_step(model, data)
            data.ctrl, data.act = (getattr(self.sim.mechanisms, each).numpy()[env] for each in ("ctrl", "activation"))
        twin.write(states)
        self.sim.dispatcher.replay(self.lines.issue_reports)


def test_actuators_and_tendons_step_as_in_mujoco(tmp_path):
    with open_twin(tmp_path, [FREE[name] for name in ("finger", "leg", "drone")]) as twin:
        driven, model, mechanisms = Driven(twin), twin.model, twin.scene.mechanisms
        states = draw_states(model, NUM_ENVS, seed=0)
        for _ in range(8):  # each step measures the outside forces for the next
            twin.write(states)
            driven.step()
        before = np.array([data.qvel for data in states])
        for data in states:
            mujoco.mj_step(model, data)
        after = np.array([data.qvel for data in states])
        for tree in range(model.ntree):
            dofs = model.dof_treeid == tree
            errors = np.abs(twin.state()[1] - after)[:, dofs].max(1) / np.abs(after - before)[:, dofs].max(1)
            assert errors.max() < 1e-3
        reports = {"activation": "act", "tendon_length": "ten_length", "tendon_velocity": "ten_velocity"}
        for ours, theirs in (reports | {"actuator_force": "actuator_force"}).items():
            expected = np.array([getattr(data, theirs) for data in states])
            assert getattr(mechanisms, ours).numpy() == pytest.approx(expected, rel=1e-3, abs=1e-5), ours
        expected = np.array([data.qfrc_actuator[:3] for data in states])
        assert twin.scene["near"].data.applied_effort.numpy() == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_limits_couplings_friction_and_a_stiff_servo_follow_mujoco(tmp_path):
    with open_twin(tmp_path, [*HELD.values(), PINCER]) as twin:
        assert_close_in_time(errors_in_time(twin, Driven(twin).step))
        assert_pincer_turns_as_one(twin)


@wp.func
def _drag(env: int, robot: ArticulationState, medium: Medium) -> wp.spatial_vector:
    return fluid_wrench(env, robot, medium, 0, robot.root_pose[env].q, robot.root_velocity[env])


def test_a_fluid_drags_as_in_mujoco(tmp_path):
    brick = whole_models.Part(
        set(),
        '<body name="brick"><freejoint/><geom type="box" size=".1 .06 .02" euler=".3 .5 .7"/></body>',
        '<option density="60" viscosity=".3" wind="2 -1 .5"/>',
    )
    with open_twin(tmp_path, [brick]) as twin:
        states, robot, sim = draw_states(twin.model, NUM_ENVS, seed=0, speed=8.0), twin.scene["brick"], twin.scene.sim
        twin.write(states)
        wrenches = sim.zeros(dtype=wp.spatial_vector)
        sim.dispatcher.run(_drag, robot.state, make_medium(robot.model, sim.device), outputs=[wrenches])
        for data, ours in zip(states, wrenches.numpy(), strict=True):
            mujoco.mj_forward(twin.model, data)
            theirs = [*data.qfrc_fluid[:3], *data.xmat[1].reshape(3, 3) @ data.qfrc_fluid[3:]]
            assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-6)


def test_what_the_forces_cannot_follow_is_warned_of(tmp_path):
    pulley = whole_models.Part(
        set(),
        """<site name="a" pos="-1 0 0"/><site name="b" pos="1 0 0"/><geom name="wheel" size=".1" pos="0 0 .05"/>""",
        '<tendon><spatial name="belt"><site site="a"/><geom geom="wheel"/><site site="b"/></spatial></tendon>',
    )
    with open_twin(tmp_path, [PINCER, pulley]) as twin, pytest.warns(UserWarning) as caught:
        LineForces(twin.scene.sim, twin.scene.sim.cfg.dt)
    assert "read a length of zero" in str(caught[0].message) and "1 limit(s) or coupling(s)" in str(caught[1].message)
