"""Drives in a pose where a joint moves far less inertia than it does with every joint at zero."""

import numpy as np
import pytest

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle.layout import Layout, Part, set_drives
from isogym.testing.oracle.world import open_world

ARM = Part(
    "arm",
    '<body name="arm"><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
    '<body name="turret"><joint name="yaw" axis="0 0 1"/><geom type="sphere" size=".04"/>'
    '<body name="rod"><joint name="pitch" axis="0 1 0"/><geom type="capsule" size=".025" fromto="0 0 0 .5 0 0"/>'
    "</body></body></body>",
)
UPRIGHT, TARGET = -np.pi / 2, 0.3


@pytest.mark.parametrize("first_pitch", [UPRIGHT, 0.0], ids=["held upright", "raised"])
@pytest.mark.parametrize(
    ("stiffness", "damping", "effort_limit", "speed_limit"),
    [(500.0, 1.0, 1e9, 1e6), (500.0, 10.0, 10.0, 1e6), (500.0, 10.0, 10.0, 5.0)],
    ids=["stiff", "saturated", "limited"],
)
def test_a_turret_settles_under_an_upright_rod(stiffness, damping, effort_limit, speed_limit, first_pitch):
    layout = Layout((ARM,), has_ground=False)
    model = layout.mujoco_model()
    set_drives(model, [stiffness, 2000.0], [damping, 50.0], [TARGET, UPRIGHT], [effort_limit, 1e9])
    with open_world(layout, FusedCfg(), 1, sensors=False) as world:
        world.load([model])
        world.scene["arm"].write_joint_velocity_limit_to_sim_index(limits=np.array([[speed_limit, 1e6]]))
        world.write([0.0, first_pitch], 0.0)
        qpos, qvel = (each[:, 0, 0] for each in world.record(3.0))
    assert np.abs(qvel).max() <= 1.01 * speed_limit
    assert qpos[-1] == pytest.approx(TARGET, abs=1e-3)
    assert np.abs(qvel[-20:]).max() < 1e-2
