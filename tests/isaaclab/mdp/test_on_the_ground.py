"""The stock terms whose numbers depend on the ground: friction, and heights on a terrain."""

import contextlib

import numpy as np
import pytest
import torch

from isogym.errors import ConfigError

COUNT, HALF = 8, 0.05


def box(name, y=0.0):
    import isaaclab.sim as sim_utils
    from isaaclab.assets import RigidObjectCfg

    spawn = sim_utils.CuboidCfg(
        size=(0.4, 0.4, 2 * HALF),
        rigid_props=sim_utils.RigidBodyPropertiesCfg(),
        mass_props=sim_utils.MassPropertiesCfg(mass=1.0),
        collision_props=sim_utils.CollisionPropertiesCfg(),
    )
    start = RigidObjectCfg.InitialStateCfg(pos=(0.0, y, HALF))
    return RigidObjectCfg(prim_path=f"{{ENV_REGEX_NS}}/{name}", spawn=spawn, init_state=start)


def box_env(events, generator=None, physics=None, **entities):
    """A box called "robot", on the ground of Isaac Lab's velocity tasks."""
    import isaaclab.sim as sim_utils
    from isaaclab import managers
    from isaaclab.envs import ManagerBasedEnv, ManagerBasedEnvCfg
    from isaaclab.scene import InteractiveSceneCfg
    from isaaclab.terrains import TerrainImporterCfg

    material = sim_utils.RigidBodyMaterialCfg(friction_combine_mode="multiply", static_friction=1, dynamic_friction=1)
    terrain = TerrainImporterCfg(
        prim_path="/World/ground",
        terrain_type="generator" if generator else "plane",
        terrain_generator=generator,
        physics_material=material,
    )
    cfg = ManagerBasedEnvCfg(decimation=10, scene=InteractiveSceneCfg(num_envs=COUNT, env_spacing=3.0), seed=0)
    vars(cfg.scene).update(terrain=terrain, robot=box("Robot"), **entities)
    cfg.sim.dt, cfg.sim.device, cfg.sim.physics_material = 0.005, "cpu", material
    if physics:
        cfg.sim.physics = physics
    cfg.actions, cfg.observations = {}, {}
    cfg.events = {
        func.__name__: managers.EventTermCfg(func=func, mode="reset", params=params) for func, params in events.items()
    }
    return contextlib.closing(ManagerBasedEnv(cfg))


@pytest.mark.parametrize("backend", ["fused", "newton_mjwarp"])
def test_a_box_slows_by_its_drawn_friction_on_a_ground_of_one(lab, backend, monkeypatch):
    from isaaclab.envs import mdp
    from isaaclab.managers import SceneEntityCfg

    from isogym.isaaclab import versions

    monkeypatch.setattr(versions, "physics", backend)
    physics, drawn, other = None, "dynamic_friction_range", "static_friction_range"
    if lab == "3.0":
        from isaaclab_newton.physics import NewtonCfg

        physics, drawn, other = NewtonCfg(), other, drawn
    ranges = {drawn: (0.1, 0.7), other: (0.9, 0.9), "restitution_range": (0, 0)}
    events = {
        mdp.randomize_rigid_body_material: ranges | {"num_buckets": 64, "asset_cfg": SceneEntityCfg("robot")},
        mdp.reset_root_state_uniform: {"pose_range": {}, "velocity_range": {"x": (3, 3)}},
    }
    with box_env(events, physics=physics) as env:
        data, frictions = env.scene["robot"].core.data, []
        for _ in range(2):
            env.reset()
            frictions.append(data.shape_friction.torch[:, 0].clone())
            for _ in range(8):
                env.step(torch.zeros(COUNT, 0))
            np.testing.assert_allclose((3 - data.root_lin_vel_w.torch[:, 0]) / (0.4 * 9.81), frictions[-1], rtol=0.1)
    assert 0.1 <= frictions[0].min() < frictions[0].max() - 0.2 <= 0.5 and not torch.equal(*frictions)


def test_heights_are_the_worlds_unless_a_scan_gives_the_ground(lab):
    from isaaclab import terrains
    from isaaclab.envs import mdp
    from isaaclab.managers import SceneEntityCfg
    from isaaclab.sensors import RayCasterCfg, patterns

    patches = terrains.FlatPatchSamplingCfg(
        num_patches=4, patch_radius=0.1, max_height_diff=0.01, x_range=(-0.5, 0.5), y_range=(-0.5, 0.5)
    )
    stairs = terrains.MeshPyramidStairsTerrainCfg(
        step_height_range=(0.2, 0.2), step_width=0.5, platform_width=2.1, flat_patch_sampling={"init_pos": patches}
    )
    generator = terrains.TerrainGeneratorCfg(size=(4.0, 4.0), sub_terrains={"stairs": stairs})
    scan = RayCasterCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        offset=RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 20.0)),
        pattern_cfg=patterns.GridPatternCfg(resolution=0.2, size=[0.4, 0.4]),
        mesh_prim_paths=["/World/ground"],
    )
    events = {mdp.reset_root_state_from_terrain: {"pose_range": {}, "velocity_range": {}}}
    with box_env(events, generator, scan=scan) as env:
        env.reset()
        top, sensor = float(env.scene.env_origins[0, 2]), SceneEntityCfg("scan")
        assert top >= 0.4
        np.testing.assert_allclose(mdp.base_pos_z(env), top + HALF, atol=1e-4)
        np.testing.assert_allclose((place := mdp.root_pos_w(env))[:, 2], HALF, atol=1e-4)
        assert 0.05 < place[:, :2].abs().max() <= 0.5 + 1e-4
        assert not mdp.root_height_below_minimum(env, top).any() and mdp.root_height_below_minimum(env, top + 0.1).all()
        np.testing.assert_allclose(mdp.base_height_l2(env, 0.3), (top + HALF - 0.3) ** 2, atol=1e-4)
        np.testing.assert_allclose(mdp.base_height_l2(env, 0.3, sensor_cfg=sensor), (HALF - 0.3) ** 2, atol=1e-4)
        np.testing.assert_allclose(mdp.height_scan(env, sensor), HALF - 0.5, atol=1e-4)


def test_a_collections_chosen_objects_get_new_masses_and_centres(lab3):
    from isaaclab.assets import RigidObjectCollectionCfg
    from isaaclab.envs import mdp
    from isaaclab.managers import EventTermCfg, SceneEntityCfg

    second = {"asset_cfg": SceneEntityCfg("pair", body_names="b")}
    events = {
        mdp.randomize_rigid_body_mass: second | {"mass_distribution_params": (3, 3), "operation": "scale"},
        mdp.randomize_rigid_body_com: second | {"com_range": {"x": (0.01, 0.01)}},
    }
    pair = RigidObjectCollectionCfg(rigid_objects={"a": box("A", 0.6), "b": box("B", 1.2)})
    with box_env(events, pair=pair) as env:
        env.reset()
        data = env.scene["pair"].data
        np.testing.assert_allclose(data.body_mass.torch, [[1, 3]] * COUNT)
        np.testing.assert_allclose(data.body_inertia.torch[..., 8], np.outer([0.32 / 12] * COUNT, [1, 3]), rtol=1e-5)
        np.testing.assert_allclose(data.body_com_pos_b.torch[..., 0], [[0, 0.01]] * COUNT)
        with pytest.raises(ConfigError, match="a robot or a rigid object"):
            mdp.randomize_rigid_body_material(EventTermCfg(func=print, mode="reset", params=second), env)
