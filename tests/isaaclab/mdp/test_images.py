"""The stock terms of cameras, colours and sizes, on a ball in front of a camera."""

import numpy as np
import torch
from PIL import Image


def ball_env(observations, events):
    import isaaclab.sim as sim_utils
    from isaaclab import managers
    from isaaclab.assets import RigidObjectCfg
    from isaaclab.envs import ManagerBasedEnv, ManagerBasedEnvCfg
    from isaaclab.scene import InteractiveSceneCfg
    from isaaclab.sensors import TiledCameraCfg
    from isaaclab.utils import configclass

    @configclass
    class Scene(InteractiveSceneCfg):
        ball = RigidObjectCfg(
            prim_path="{ENV_REGEX_NS}/Ball",
            spawn=sim_utils.SphereCfg(
                radius=0.2,
                rigid_props=sim_utils.RigidBodyPropertiesCfg(disable_gravity=True),
                mass_props=sim_utils.MassPropertiesCfg(mass=1.0),
                collision_props=sim_utils.CollisionPropertiesCfg(),
            ),
        )
        tiled_camera = TiledCameraCfg(
            prim_path="{ENV_REGEX_NS}/Camera",
            offset=TiledCameraCfg.OffsetCfg(pos=(-2.0, 0.0, 0.0), convention="world"),
            data_types=["rgb", "distance_to_image_plane"],
            spawn=sim_utils.PinholeCameraCfg(),
            width=5,
            height=5,
        )

    cfg = ManagerBasedEnvCfg(decimation=1, scene=Scene(num_envs=4, env_spacing=2.0, replicate_physics=False), seed=0)
    cfg.sim.device, cfg.actions, cfg.observations = "cpu", {}, {}
    for name, (func, params) in observations.items():
        cfg.observations[name] = managers.ObservationGroupCfg()
        cfg.observations[name].term = managers.ObservationTermCfg(func=func, params=params)
    ball = {"asset_cfg": managers.SceneEntityCfg("ball")}
    cfg.events = {
        mode: managers.EventTermCfg(func=func, mode=mode, params=params | ball)
        for mode, (func, params) in events.items()
    }
    return ManagerBasedEnv(cfg)


def test_a_camera_sees_the_drawn_sizes_and_colours(lab):
    from isaaclab.envs import mdp

    color, depth = (mdp.image, mdp.image) if lab == "2.x" else (mdp.image_rgb, mdp.image_depth)
    zoo = {"mean": {"model": lambda: torch.mean, "inference": lambda model, images: model(images.float(), dim=(1, 2))}}
    observations = {
        "policy": (color, {}),
        "depth": (depth, {"data_type": "distance_to_image_plane"}),
        "features": (mdp.image_features, {"model_zoo_cfg": zoo, "model_name": "mean"}),
    }
    events = {
        "prestartup": (mdp.randomize_rigid_body_scale, {"scale_range": (0.5, 1.5)}),
        "reset": (mdp.randomize_visual_color, {"event_name": "paint", "colors": [(0.0, 1.0, 0.0)]}),
    }
    env = ball_env(observations, events)
    seen, ball = env.reset()[0], env.scene["ball"].core
    pixels = env.scene["tiled_camera"].core.data.output["rgb"].torch.numpy()
    assert (pixels[:, 2, 2, 1] > 10 * pixels[:, 2, 2, ::2].max(axis=1).astype(int)).all()  # but for a highlight
    np.testing.assert_allclose(seen["policy"], (pixels - pixels.mean((1, 2), keepdims=True)) / 255, atol=1e-6)
    np.testing.assert_allclose(seen["features"], pixels.mean((1, 2)), rtol=1e-5)
    np.testing.assert_allclose(seen["depth"][:, 2, 2, 0], 2 - 0.2 * ball.data.scale.torch, atol=1e-3)
    assert ball.data.scale.torch.std() > 0.01 and not seen["depth"][:, 0, 0].any()
    env.close()


def test_a_camera_sees_the_drawn_textures_from_where_it_is_put(lab, tmp_path):
    from isaaclab.envs import mdp

    for name in ("red", "blue"):
        Image.new("RGB", (4, 4), name).save(tmp_path / f"{name}.png")
    params = {"event_name": "cover", "texture_paths": [str(each) for each in sorted(tmp_path.glob("*.png"))]}
    color = mdp.image if lab == "2.x" else mdp.image_rgb
    env = ball_env({"policy": (color, {})}, {"reset": (mdp.randomize_visual_texture_material, params)})
    camera, channels = env.scene["tiled_camera"], []
    for _ in range(4):
        env.reset()
        channels += camera.core.data.output["rgb"].torch[:, 2, 2].argmax(1).tolist()
    assert set(channels) == {0, 2}
    balls = env.scene["ball"].core.data.root_pose_w.torch[1:3, :3]
    camera.set_world_poses_from_view(balls + torch.tensor([0.0, 0.6, 0.8]), balls, env_ids=[1, 2])
    env.reset()
    np.testing.assert_allclose(
        camera.core.data.output["distance_to_image_plane"].torch[:, 2, 2, 0], [1.8, 0.8, 0.8, 1.8], atol=1e-3
    )
    env.close()
