"""Rigid objects and collections of them, against closed forms."""

import math

import pytest
import torch

from tests.isaaclab import yards
from tests.isaaclab.yards import DT, ENVS, G, close, step, tensor


def box(name, height, friction=0.5, mode="average", **body):
    from isaaclab import sim
    from isaaclab.assets import RigidObjectCfg

    spawn = sim.CuboidCfg(
        size=(0.4, 0.4, 0.1),
        mass_props=sim.MassPropertiesCfg(mass=2.0),
        rigid_props=sim.RigidBodyPropertiesCfg(**body),
        collision_props=sim.CollisionPropertiesCfg() if height < 1 else None,
        physics_material=sim.RigidBodyMaterialCfg(
            static_friction=friction, dynamic_friction=friction, friction_combine_mode=mode
        ),
    )
    start = RigidObjectCfg.InitialStateCfg(pos=(0.0, 0.0, height))
    return RigidObjectCfg(prim_path=f"{{ENV_REGEX_NS}}/{name}", spawn=spawn, init_state=start)


@pytest.mark.parametrize(("mode", "friction"), [("average", 0.35), ("multiply", 0.1), ("min", 0.2), ("max", 0.5)])
def test_a_box_slides_with_the_friction_that_the_materials_combine_to(lab2, mode, friction):
    """The default ground has 0.5, and the box 0.2."""
    from isaaclab.assets import AssetBaseCfg
    from isaaclab.sim import GroundPlaneCfg

    with yards.simulation(gravity=(6.0, 0.0, -G)) as sim:
        ground = AssetBaseCfg(prim_path="/World/ground", spawn=GroundPlaneCfg())
        scene = yards.scene_of(ground=ground, box=box("Box", 0.05, 0.2, mode))
        sim.reset()
        step(scene, 200)
        speed = scene["box"].data.root_lin_vel_w[0]
        assert (6.0 - speed[0]) / (G + speed[2]) == pytest.approx(friction, rel=0.02)


@pytest.mark.parametrize("newton", [False, True], ids=["physx", "mjwarp"])
def test_damping_and_speed_caps_act_where_the_cfg_names_physx(lab3, newton):
    with yards.simulation(newton) as sim:
        scene = yards.scene_of(box=box("Box", 2.0, disable_gravity=True, linear_damping=2.0, max_angular_velocity=90))
        sim.reset()
        scene["box"].write_root_velocity_to_sim(torch.tensor([1.0, 0.0, 0.0, 0.0, 0.0, 5.0]).repeat(ENVS, 1))
        step(scene, 20)
        speed, spin = (1.0, 5.0) if newton else (math.exp(-2.0 * 20 * DT), math.pi / 2)
        close(scene["box"].data.root_vel_w, [speed, 0.0, 0.0, 0.0, 0.0, spin], atol=2e-3)


def test_a_collection_writes_and_pushes_only_the_chosen_objects(lab):
    from isaaclab.assets import RigidObjectCollectionCfg

    with yards.simulation() as sim:
        scene = yards.scene_of(boxes=RigidObjectCollectionCfg(rigid_objects={"a": box("A", 2.0), "b": box("B", 3.0)}))
        sim.reset()
        boxes, one = scene["boxes"], torch.tensor([1])
        state = tensor(boxes.data.default_object_state)[1:2, 1:].clone()
        state[..., 2] = 7.0
        boxes.write_object_state_to_sim(state, one, one)
        close(tensor(boxes.data.object_pos_w)[..., 2], [[2.0, 3.0], [2.0, 7.0], [2.0, 3.0], [2.0, 3.0]])
        weight = torch.tensor([0.0, 0.0, 2.0 * G]).repeat(ENVS, 1, 1)
        boxes.set_external_force_and_torque(weight, 0 * weight, object_ids=one)
        step(scene, 4)
        close(tensor(boxes.data.object_lin_vel_w)[..., 2], [-4 * G * DT, 0.0])
