"""Loops, tendons, actuators, fluids and scenery, from an MJCF file, against C MuJoCo.

Each part is a mechanism of its own. A backend gets one scene of all the parts whose features it declares, so that it
compiles once.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from isogym.model import Feature, Options
from isogym.scene import load_scene
from isogym.testing.oracle.twins import Twin, converged_model, draw_states
from isogym.testing.rig import NUM_ENVS, Contract, skipping_unsupported


@dataclass(frozen=True)
class Part:
    """A piece of an MJCF file, with the features that it needs."""

    features: set[Feature]
    bodies: str
    """Its part of `<worldbody>`."""
    rest: str = ""
    """What else it adds to the file."""


LINK = '<geom type="capsule" fromto="0 0 0 .2 0 0" size=".03"/>'
MACHINES = {
    "loop": Part(
        {"closed loops", "joint couplings", "compliance by joint"},
        f"""<body name="crank" pos="0 1 1"><joint name="crank" axis="0 1 0" ref=".3" damping=".1"/>{LINK}
          <body name="rod" pos=".2 0 0" euler="0 1 0">{LINK}
            <joint name="rod" axis="0 1 0" range="-.01 .02" margin=".005" solreflimit=".03 .8"/>
            <body name="shoe" pos=".2 0 0" euler="0 1 0">{LINK}
              <joint name="shoe" axis="0 1 0" ref="-.2" frictionloss=".05" solreffriction=".04 1"/></body></body>
          <body name="cam" pos="0 .1 0"><joint name="cam" type="slide" axis="1 1 0" ref=".1"/>{LINK}</body></body>
        <body name="hand" mocap="true" pos="1 1 1"/>
        <body name="held" pos="1.1 1 1" euler=".3 .2 0"><freejoint/>{LINK}</body>""",
        """<equality><connect body1="shoe" anchor=".2 0 0" solref=".04 1"/>
          <weld body1="hand" body2="held" torquescale=".3"/><weld body1="held" active="false"/>
          <joint joint1="cam" joint2="crank" polycoef=".001 .2 .5 0 .1"/></equality>""",
    ),
    "finger": Part(
        {"actuators", "fixed tendons", "joint couplings", "gravity compensation", "joint springs"},
        f"""<body name="near" pos="0 2 1" gravcomp=".6">{LINK}
          <joint name="near" axis="0 1 0" ref=".2" actuatorfrcrange="-.4 .9" actuatorgravcomp="true"/>
          <body name="far" pos=".2 0 0" gravcomp="1.2">{LINK}
            <joint name="far" axis="0 1 1" stiffness="2" springref=".3"/>
            <body name="tip" pos=".2 0 0"><joint name="tip" axis="0 1 0" armature=".01"/>{LINK}</body></body></body>""",
        """<tendon>
          <fixed name="curl" range=".09 .11" stiffness="3" springlength=".05 .1" damping=".1" frictionloss=".02">
            <joint joint="near" coef=".5"/><joint joint="far" coef="-.8"/></fixed>
          <fixed name="last"><joint joint="tip" coef="1"/></fixed></tendon>
        <equality><tendon tendon1="last" tendon2="curl" polycoef="0 .7 .2"/></equality>
        <actuator>
          <general joint="far" dyntype="filterexact" dynprm=".05" gear="-2" ctrlrange="-.2 .5" actearly="true"/>
          <position tendon="curl" kp="4" kv=".2" forcerange="-1 2"/><motor joint="near" gear="1.5"/>
          <intvelocity joint="tip" kp="3" actrange="-.01 .02"/>
          <damper joint="tip" kv=".1" ctrlrange="0 1"/></actuator>""",
    ),
    "limb": Part(
        {"actuators", "spatial tendons", "tendon wrapping", "muscles", "site actuators", "ball limits", "ball joints"},
        f"""<site name="root" pos="-.1 3 1.1"/><site name="rail" pos="0 3 .7" zaxis="1 0 1"/>
        <body name="thigh" pos="0 3 1"><joint name="hip" type="ball" range="0 .03" damping=".05"/>{LINK}
          <site name="above" pos=".1 0 .04"/><site name="front" pos=".2 0 .2"/>
          <geom name="cap" type="cylinder" size=".05 .05" pos=".2 0 0" zaxis="0 1 0"/>
          <body name="shin" pos=".2 0 0" euler="0 .6 0"><joint name="knee" axis="0 1 0"/>{LINK}
            <site name="below" pos=".1 .01 .04"/><site name="heel" pos=".2 0 0" euler=".2 .3 0"/></body></body>""",
        """<tendon><spatial name="quad" stiffness="30" damping="1">
            <site site="above"/><geom geom="cap" sidesite="front"/><site site="below"/>
            <pulley divisor="2"/><site site="root"/><site site="front"/></spatial></tendon>
        <actuator><muscle tendon="quad" lengthrange=".2 .5" force="40"/><motor joint="hip" gear=".3 -.5 .2"/>
          <motor site="heel" gear="1 0 2 0 .1 0"/><position site="heel" refsite="root" gear="0 0 1 0 0 0" kp="3"/>
          <motor cranksite="heel" slidersite="rail" cranklength=".5" gear="2"/></actuator>""",
    ),
    "swimmer": Part(
        {"fluid drag"},
        f"""<body name="head" pos="0 4 1" euler=".4 .1 .2">{LINK}
          <joint name="surge" type="slide" axis="1 0 0"/><joint name="sway" type="slide" axis="0 1 1"/>
          <joint name="yaw"/></body>""",
        '<option density="60" viscosity=".3" wind="2 -1 .5"/>',
    ),
    "leaf": Part(
        {"fluid drag", "ellipsoid fluid drag", "damped floating bases", "sprung floating bases"},
        """<body name="leaf" pos="0 5 1" euler=".4 .1 .2">
          <joint type="free" damping=".02" armature=".003" stiffness="4"/>
          <geom type="ellipsoid" size=".1 .06 .02" fluidshape="ellipsoid"/></body>""",
        '<option density="60" viscosity=".3" wind="2 -1 .5"/>',
    ),
}

SOLID = 'contype="1" conaffinity="1"'
FLOOR = f'<geom name="floor" type="plane" size="0 0 1" {SOLID}/>'


def _ball(name: str, place: str, attributes: str = SOLID) -> str:
    return f'<body name="{name}" pos="{place}"><freejoint/><geom name="{name}" size=".1" {attributes}/></body>'


TOUCHING = {
    "pair": Part(
        {"contact pairs", "ground filters", "collision filters", "contact between articulations"},
        _ball("paired", "0 1 .099", "") + _ball("ghost", "0 2 .05", 'contype="2" conaffinity="2"'),
        '<contact><pair geom1="floor" geom2="paired" friction=".2 .2" solref=".03 .7" margin=".002"/></contact>',
    ),
    "sucker": Part(
        {"actuators", "adhesion"},
        _ball("sucker", "0 3 .099"),
        '<actuator><adhesion body="sucker" ctrlrange="0 1" gain="60"/></actuator>',
    ),
    "wall": Part(
        {"planes", "contact between articulations"},
        f'<geom type="plane" size="0 0 1" pos="-3 0 0" zaxis="3 0 4" {SOLID}/>' + _ball("leaning", "-3.54 4 .529"),
    ),
}


_OPTIONS = Options(timestep=0.004, integrator="implicitfast", cone="elliptic")


def write_parts(folder: Path, parts: list[Part], world: str = "") -> Path:
    """Write an MJCF file of these parts. `world` is more text for its `<worldbody>`."""
    (path := folder / "parts.xml").write_text(
        f"""<mujoco><compiler angle="radian"/><default><geom contype="0" conaffinity="0"/></default>
          <option timestep="{_OPTIONS.timestep}" integrator="{_OPTIONS.integrator}" cone="{_OPTIONS.cone}"/>
          <worldbody>{world}{"".join(part.bodies for part in parts)}</worldbody>
          {"".join(part.rest for part in parts)}</mujoco>""",
        encoding="utf-8",
    )
    return path


class WholeModelContract(Contract):
    """One step of an MJCF file's loops, tendons, actuators, fluids, pairs and planes, against C MuJoCo."""

    model_tolerance: ClassVar[float] = 1e-3
    """Of each joint's Δv, relative to the largest in its mechanism."""
    machines: ClassVar[dict[str, Part]] = MACHINES
    """Those that touch nothing. A backend may add its own."""

    def _declared(self, parts: dict[str, Part]) -> list[Part]:
        if not (declared := [part for part in parts.values() if part.features <= self.physics.features]):
            pytest.skip(f"{self.physics.name} has none of these features.")
        return declared

    @contextlib.contextmanager
    def _twin(self, folder: Path, parts: list[Part], world: str = "") -> Iterator[Twin]:
        path = write_parts(folder, parts, world)
        with skipping_unsupported():
            scene = load_scene(path, NUM_ENVS, self.physics.with_options(_OPTIONS), self.device)
        with scene.sim:
            yield Twin(scene, converged_model(path))

    def _step_and_compare(self, twin: Twin, states: list[Any]) -> list[Any]:
        """Returns MuJoCo's ends."""
        for _ in range(3):  # a solver that stops early gets there from its warm start
            ends, _ = twin.step_both(states)
        model, ours = twin.model, twin.state()[1]
        before, after = (np.array([data.qvel for data in each]) for each in (states, ends))
        for tree in range(model.ntree):
            dofs = model.dof_treeid == tree
            errors = np.abs(ours - after)[:, dofs].max(1) / np.abs(after - before)[:, dofs].max(1)
            assert errors.max() < self.model_tolerance, model.body(model.dof_bodyid[dofs][0]).name
        return ends

    def test_loops_tendons_actuators_and_fluids_step_as_in_mujoco(self, tmp_path: Path) -> None:
        with self._twin(tmp_path, self._declared(self.machines)) as twin:
            model, states, mechanisms = twin.model, draw_states(twin.model, NUM_ENVS, seed=0), twin.scene.mechanisms
            for env, data in enumerate(states):
                data.mocap_pos += 0.002 * env
                if model.neq and env % 2:
                    data.eq_active[:3] = np.roll(data.eq_active[:3], env)
            ends = self._step_and_compare(twin, states)
            reports = {"activation": "act", "actuator_force": "actuator_force"}
            for ours, theirs in (reports | {"tendon_length": "ten_length", "tendon_velocity": "ten_velocity"}).items():
                expected = np.array([getattr(data, theirs) for data in ends])
                assert getattr(mechanisms, ours).numpy() == pytest.approx(expected, rel=1e-3, abs=1e-5), ours
            for robot in twin.scene.articulations.values():
                first = model.body(robot.body_names[-1]).rootid[0]
                dofs = np.flatnonzero(model.body_rootid[model.dof_bodyid] == first)[6 * (not robot.model.fixed_base) :]
                expected = np.array([data.qfrc_actuator[dofs] for data in ends])
                assert robot.data.applied_effort.numpy() == pytest.approx(expected, rel=1e-3, abs=1e-4)
            twin.scene.reset()
            assert not (mechanisms.ctrl.numpy().any() or mechanisms.activation.numpy().any())

    def test_pairs_masks_adhesion_and_planes_step_as_in_mujoco(self, tmp_path: Path) -> None:
        with self._twin(tmp_path, self._declared(TOUCHING), FLOOR) as twin:
            states = draw_states(twin.model, NUM_ENVS, seed=0, steps=4, speed=0.03)
            ends = self._step_and_compare(twin, states)
            touching = {twin.model.geom(geom).name for data in ends for geom in data.contact.geom.ravel()}
            balls = {twin.model.geom(geom).name for geom in range(twin.model.ngeom)} & {"paired", "sucker", "leaning"}
            assert balls <= touching and "ghost" not in touching
