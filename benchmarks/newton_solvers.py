"""The contract's cheapest tests on those of Newton's rigid solvers that are not presets.

    python -m pytest benchmarks/newton_solvers.py --tb=line -k Featherstone

Each solver runs in Steel's place in `newton_steel`, with its default settings, but with no angular damping, and
with Kamino's iterations taken to convergence. The tests need no contact.
"""

import newton
import pytest
import warp as wp

from isogym import testing
from isogym.backends.newton import NewtonBuilderCfg, NewtonSteelCfg
from isogym.backends.newton.steel_manager import NewtonSteelManager
from isogym.backends.newton.steel_solver import SteelSolver
from isogym.testing.dynamics import ROBOTS
from isogym.testing.reference import Twin, mujoco_spec, scramble
from isogym.testing.rig import NUM_ENVS, Contract

_LEAST = 1e-9
"""Kamino cannot give a joint armature, damping or friction later if it began with none."""


class Trial(SteelSolver):
    """Runs `newton.solvers.Solver<name>`."""

    name: str

    def _new_native(self, cfg: NewtonSteelCfg, room: int, deterministic: bool) -> newton.solvers.SolverBase:
        self.overflow = wp.zeros(self.model.world_count, wp.bool)
        self._floor_parameters()
        options = {"angular_damping": 0.0} if self.name in ("Featherstone", "SemiImplicit") else {}
        if self.name == "Kamino":
            options = {"config": newton.solvers.SolverKamino.Config()}
            admm = options["config"].padmm
            admm.max_iterations, admm.primal_tolerance, admm.dual_tolerance, admm.compl_tolerance = 2000, *[1e-7] * 3
        return getattr(newton.solvers, f"Solver{self.name}")(self.model, **options)

    def _floor_parameters(self) -> None:
        for each in (self.model.joint_armature, self.model.joint_damping, self.model.joint_friction):
            wp.to_torch(each).clamp_(min=_LEAST)

    def _advance(self, dt: float, observables: newton.solvers.SolverBase.Observables | None) -> None:
        model, end, flags = self.model, self._end, newton.ModelFlags
        armature = wp.to_torch(self.own_armature) + wp.to_torch(self.added_armature)
        if self.name == "Featherstone":  # this makes its explicit damping implicit, as the contract expects
            armature += dt * wp.to_torch(model.joint_damping)
        wp.to_torch(model.joint_armature).copy_(armature)
        self._floor_parameters()
        joints = flags.JOINT_PROPERTIES | flags.JOINT_DOF_PROPERTIES
        self.native.notify_model_changed(joints | flags.BODY_INERTIAL_PROPERTIES | flags.MODEL_PROPERTIES)
        self.native.step(self.state, end, self.control, self.contacts, dt)
        self.state.clear_forces()  # some of them add the joints' forces to the bodies'
        if self.name in ("XPBD", "SemiImplicit", "VBD"):  # these move the bodies, and leave the joints' coordinates
            newton.eval_ik(model, end, end.joint_q, end.joint_qd)


def trial_cfg(name: str) -> NewtonSteelCfg:
    """A backend that runs the solver of this name."""

    class Manager(NewtonSteelManager):
        solver_type = type(name, (Trial,), {"name": name})

        def build(self) -> None:
            builder = self.sim.get_or_create_backend(NewtonBuilderCfg())
            getattr(newton.solvers, f"Solver{name}").register_custom_attributes(builder)
            if name == "VBD":
                builder.color()
            super().build()

    return NewtonSteelCfg(use_cuda_graph=False, class_type=Manager)


class Cheapest(Contract):
    """Any failure here rules a solver out."""

    _hanging = testing.JointContract._hanging
    step_tolerance = testing.DynamicsContract.step_tolerance

    @pytest.mark.parametrize("robot", ["cartpole", "ant"])
    def test_one_step_is_mujocos(self, robot: str) -> None:
        with self.rig(ROBOTS[robot], dt=1 / 120) as rig:
            rig.robot.write_joint_damping_to_sim_index(damping=0.0)  # not every solver takes it
            scramble(rig, seed=0)
            rig.robot.reset()
            twins = [Twin(mujoco_spec(rig.robot.model), rig, env) for env in range(NUM_ENVS)]
            rig.step()
            assert max(twin.step_error() for twin in twins) < self.step_tolerance

    test_limits = testing.JointContract.test_limits_hold_where_each_env_puts_them
    test_armature = testing.JointContract.test_a_drive_keeps_within_its_effort_and_velocity_limits
    test_dry_friction = testing.JointContract.test_dry_friction_holds_below_its_value_and_subtracts_above


class TestFeatherstone(Cheapest):
    physics = trial_cfg("Featherstone")


class TestXPBD(Cheapest):
    physics = trial_cfg("XPBD")


class TestSemiImplicit(Cheapest):
    physics = trial_cfg("SemiImplicit")


class TestVBD(Cheapest):
    physics = trial_cfg("VBD")


class TestKamino(Cheapest):
    physics = trial_cfg("Kamino")
