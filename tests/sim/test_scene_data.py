import numpy as np
import pytest
from scipy.spatial.transform import RigidTransform, Rotation

from isogym.errors import ConfigError, LifecycleError
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SceneDataFormat, SimulationCfg, SimulationContext
from isogym.tasks.robots import CARTPOLE_CFG
from isogym.usd import CollisionPropertiesCfg, SphereCfg


def test_a_consumer_gets_its_own_order_and_format(device):
    ball = CARTPOLE_CFG.replace(spawn=SphereCfg(0.1, collision_props=CollisionPropertiesCfg(False)), actuators={})
    with SimulationContext(SimulationCfg(device=device)) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=12, entities={"robot": CARTPOLE_CFG, "ball": ball}))
        provider = sim.get_scene_data_provider()
        for early in (lambda: provider.transform_count, lambda: scene.robot.root_view):
            with pytest.raises(LifecycleError, match=r"sim.reset\(\)"):
                early()
        sim.reset()
        assert provider.transform_count == 12 * 4
        mapping = provider.create_mapping(["/World/envs/env_11/robot/pole", "/World/envs/env_1/ball"])
        output = provider.get_transforms(SceneDataFormat.Matrix44(), mapping)
        matrices = output.matrices
        scene.robot.write_joint_position_to_sim_index(position=[0.5, 1.0])
        sim.step()
        provider.get_transforms(output, mapping)
        cart, angle = scene.robot.data.joint_pos.numpy()[11]
        origins = scene.env_origins.cpu().numpy()
        pole = RigidTransform.from_components(origins[11] + [0.12, cart, 2], Rotation.from_euler("x", angle))
        assert matrices.numpy()[0] == pytest.approx(pole.as_matrix(), abs=1e-5)
        positions = provider.get_transforms(SceneDataFormat.Vec3_Quat(), mapping).positions.numpy()
        assert positions[1] == pytest.approx(origins[1] + np.array([0, 0, 2 - 9.81 / 3600]))
        with pytest.raises(ConfigError, match="Did you mean '/World/envs/env_0/robot/pole'"):
            provider.create_mapping(["/World/envs/env_0/robot/pol"])
