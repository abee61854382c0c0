"""Mechanisms that PhysX has. `FREE` has no constraint, so it can match MuJoCo in one step. The rest must in time."""

import mujoco
import numpy as np
import pytest

from isogym.testing.whole_models import LINK, Part

FREE = {
    "finger": Part(
        {"actuators", "fixed tendons", "gravity compensation", "joint springs"},
        f"""<body name="near" pos="0 2 1" gravcomp=".6">{LINK}
          <joint name="near" axis="0 1 0" ref=".2" actuatorfrcrange="-.4 .9" actuatorgravcomp="true"/>
          <body name="far" pos=".2 0 0" gravcomp="1.2">{LINK}
            <joint name="far" axis="0 1 1" stiffness="2" springref=".3" damping=".05"/>
            <body name="tip" pos=".2 0 0"><joint name="tip" axis="0 1 0" armature=".01"/>{LINK}</body></body></body>""",
        """<tendon><fixed name="curl" stiffness="3" springlength=".05 .1" damping=".3" actuatorfrcrange="-1.5 3">
            <joint joint="far" coef="-.8"/><joint joint="tip" coef=".5"/></fixed></tendon>
        <actuator>
          <general joint="far" dyntype="filterexact" dynprm=".05" gear="-2" ctrlrange="-.2 .5" actearly="true"/>
          <position tendon="curl" kp="4" forcerange="-1 2"/><motor joint="near" gear="1.5"/>
          <general tendon="curl" dyntype="filter" dynprm=".1" gainprm="3"/>
          <intvelocity joint="tip" kp="3" kv="5" actrange="-.01 .02"/>
          <damper joint="tip" kv=".1" ctrlrange="0 1"/></actuator>""",
    ),
    "leg": Part(
        {"actuators", "spatial tendons", "site actuators", "ball joints"},
        f"""<site name="root" pos="-.1 3 1.1"/><site name="rail" pos="0 3 .7" zaxis="1 0 1"/>
        <body name="thigh" pos="0 3 1"><joint name="hip" type="ball" damping=".05" armature=".01"/>{LINK}
          <site name="above" pos=".1 0 .04"/><site name="front" pos=".2 0 .2"/>
          <body name="shin" pos=".2 0 0" euler="0 .6 0"><joint name="knee" axis="0 1 0"/>{LINK}
            <site name="below" pos=".1 .01 .04"/><site name="heel" pos=".2 0 0" euler=".2 .3 0"/></body></body>""",
        """<tendon><spatial name="quad" stiffness="30" damping="1">
            <site site="above"/><site site="front"/><site site="below"/>
            <pulley divisor="2"/><site site="root"/><site site="front"/></spatial>
          <spatial name="cable" stiffness="20" damping="2" springlength="0 .3">
            <site site="root"/><site site="heel"/></spatial></tendon>
        <actuator><motor tendon="quad" gear="3"/><motor joint="hip" gear=".3 -.5 .2"/>
          <motor jointinparent="hip" gear=".2 .1 -.1"/><motor site="heel" gear="1 0 2 0 .1 0"/>
          <position site="heel" refsite="root" gear="0 0 1 0 0 0" kp="3" kv="1"/>
          <position site="heel" refsite="above" gear="0 0 0 0 1 0" kp=".2"/>
          <motor cranksite="heel" slidersite="rail" cranklength=".5" gear="2"/></actuator>""",
    ),
    "drone": Part(  # a cube, as PhysX has a gyroscopic torque of its own
        {"actuators", "site actuators"},
        """<body name="drone" pos="0 6 1" euler=".4 .1 .2"><freejoint/><geom type="box" size=".05 .05 .05"/>
          <site name="rotor" pos=".05 .03 0"/></body>""",
        '<actuator><motor site="rotor" gear="0 0 4 0 0 .05"/></actuator>',
    ),
    "swimmer": Part(
        {"fluid drag"},
        f"""<body name="head" pos="0 4 1" euler=".4 .1 .2">{LINK}
          <joint name="surge" type="slide" axis="1 0 0"/><joint name="sway" type="slide" axis="0 1 1"/>
          <joint name="yaw"/></body>""",
        '<option density="8" viscosity=".1" wind="6 -3 1.5"/>',
    ),
}

HELD = {
    "ratchet": Part(
        {"actuators", "fixed tendons", "joint couplings"},
        f"""<body name="drum" pos="0 1 1"><joint name="drum" axis="0 1 0" ref=".3" damping=".3"/>{LINK}
          <body name="pawl" pos=".2 0 0"><joint name="pawl" axis="0 1 0" damping=".1"/>{LINK}</body></body>
        <body name="cam" pos="1 1 1"><joint name="cam" type="slide" axis="1 0 1" ref=".1" damping="3"/>{LINK}</body>
        <body name="brake" pos="2 1 1"><joint name="brake" axis="0 1 0" damping=".1"/>{LINK}</body>""",
        """<tendon>
          <fixed name="stop" range="-.1 .4"><joint joint="drum" coef=".5"/><joint joint="pawl" coef=".8"/></fixed>
          <fixed name="band" frictionloss=".25"><joint joint="brake" coef="2"/></fixed></tendon>
        <equality><joint joint1="cam" joint2="drum" polycoef=".01 .2 .5 0 .1"/></equality>
        <actuator><position joint="drum" kp="30" kv="8" forcerange="-9 9" ctrlrange="0 .6"/></actuator>""",
    ),
    "rope": Part(
        {"spatial tendons", "ball limits", "ball joints"},
        f"""<site name="hook" pos="0 2 1.5"/>
        <body name="boom" pos="0 2 1"><joint name="boom" axis="0 1 0" damping=".1"/>{LINK}
          <site name="eye" pos=".2 0 0"/></body>
        <body name="stalk" pos="1 2 1"><joint name="stalk" type="ball" range="0 .4" damping=".1"/>{LINK}</body>""",
        '<tendon><spatial range="0 .6"><site site="hook"/><site site="eye"/></spatial></tendon>',
    ),
}
"""By forces from outside PhysX's solver."""

PINCER = Part(
    {"actuators", "fixed tendons", "joint couplings"},
    """<body name="jaw" pos="0 7 1"><joint name="jaw" damping=".5"/><geom size=".02" pos=".03 0 0"/>
          <body name="tooth" pos=".06 0 0"><joint name="tooth" damping=".5"/><geom size=".02" pos=".03 0 0"/>
          </body></body>""",
    """<tendon><fixed name="skew"><joint joint="jaw" coef="-.5"/><joint joint="tooth" coef=".5"/></fixed></tendon>
        <equality><tendon tendon1="skew" solimp=".95 .99 .001" solref=".01 .5"/></equality>
        <actuator><motor joint="jaw" ctrlrange=".2 .5"/><motor joint="tooth" ctrlrange=".2 .5"/></actuator>""",
)
"""Its dampers are far too strong for an explicit step. MuJoCo solves constraints without them, and so it rings."""

JOINED = {
    "four-bar": Part(
        {"actuators", "closed loops", "joint couplings"},
        f"""<body name="crank" pos="0 3 1"><joint name="crank" axis="0 1 0" ref=".3" damping=".3"/>{LINK}
          <body name="rod" pos=".2 0 0" euler="0 1 0"><joint name="rod" axis="0 1 0" damping=".1"/>{LINK}
            <body name="shoe" pos=".2 0 0" euler="0 1 0"><joint name="shoe" axis="0 1 0" damping=".1"/>{LINK}
            </body></body>
          <body name="rack" pos="0 .1 0"><joint name="rack" type="slide" axis="1 1 0" ref=".1"/>{LINK}</body></body>""",
        """<equality><connect body1="shoe" anchor=".2 0 0"/>
          <joint joint1="rack" joint2="crank" polycoef=".01 .2" solref=".008 1"/></equality>
        <actuator><position joint="crank" kp="20" kv="2" ctrlrange=".2 .6"/></actuator>""",
    ),
    "carried": Part(
        {"closed loops"},
        """<body name="hand" mocap="true" pos="1 4 1"/>
        <body name="held" pos="1.1 4 1" euler=".3 .2 0"><freejoint/><geom type="box" size=".1 .08 .05"/></body>""",
        """<equality><weld body1="hand" body2="held" solref=".05 1" torquescale=".3"/>
          <weld body1="held" active="false"/></equality>""",
    ),
}
"""By PhysX's own joints."""


def errors_in_time(twin, step, seconds=1.0):
    """By each tree's first body, the largest difference in `qpos` from MuJoCo's: at any time, and at the end.

    Each env holds controls of its own, and has its mocap bodies moved.
    """
    model, rng = twin.model, np.random.default_rng(0)
    states = [mujoco.MjData(model) for _ in range(twin.scene.num_envs)]
    for data in states:
        data.ctrl = rng.uniform(*model.actuator_ctrlrange.T)
        data.mocap_pos += rng.uniform(-0.05, 0.05, 3)
    twin.write(states)
    errors = []
    for _ in range(round(seconds / model.opt.timestep)):
        step()
        for data in states:
            mujoco.mj_step(model, data)
        errors.append(np.abs(twin.state()[0] - [data.qpos for data in states]).max(0))
    roots = model.body_rootid[model.jnt_bodyid[np.searchsorted(model.jnt_qposadr, range(model.nq), "right") - 1]]
    by_tree = {model.body(root).name: np.array(errors)[:, roots == root].max(1) for root in set(roots)}
    return {name: (float(each.max()), float(each[-1])) for name, each in by_tree.items()}


def assert_pincer_turns_as_one(twin):
    """Once `errors_in_time` has run. Its motors are the scene's last."""
    speeds = twin.scene.mechanisms.ctrl.numpy()[:, -2:].mean(1, keepdims=True) / 0.5
    assert twin.scene["jaw"].data.joint_vel.numpy() == pytest.approx(speeds * [1, 1], rel=0.01)


def assert_close_in_time(errors, on_the_way=0.02):
    """A limit sags by the inertia that it meets, and MuJoCo's by a mean at rest."""
    assert all(worst < on_the_way and last < 0.01 for name, (worst, last) in errors.items() if name != "jaw"), errors
