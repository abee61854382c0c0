"""Isaac Lab's markers, as a project makes them."""

import math
from contextlib import closing

import numpy as np
import pytest
import torch

from tests.isaaclab.carts import ENVS, pushes, run, term_cfg
from tests.rendering.test_markers import arrows_of, of_kind


def test_a_projects_markers_and_the_stock_commands_are_drawn(lab):
    import isaaclab.sim as sim_utils
    from isaaclab.envs import ManagerBasedRLEnv, mdp
    from isaaclab.managers import ManagerTermBase, RewardTermCfg
    from isaaclab.markers import VisualizationMarkers, VisualizationMarkersCfg
    from isaaclab.utils.math import quat_from_euler_xyz

    blue = sim_utils.PreviewSurfaceCfg(diffuse_color=(0.0, 0.0, 1.0))
    shapes = {
        "ball": sim_utils.SphereCfg(radius=0.3, visual_material=blue),
        "arrow": sim_utils.UsdFileCfg(usd_path="Props/UIElements/arrow_x.usd", scale=(2.0, 1.0, 1.0)),
    }

    class Shows(ManagerTermBase):
        def __init__(self, cfg, env):
            super().__init__(cfg, env)
            self.markers = VisualizationMarkers(VisualizationMarkersCfg(prim_path="/Visuals/mine", markers=shapes))
            self.zeros, self.kinds = torch.zeros(ENVS), torch.arange(ENVS) % 2

        def __call__(self, env):
            left = quat_from_euler_xyz(self.zeros, self.zeros, self.zeros + math.pi / 2)
            self.markers.visualize(env.scene.env_origins + 1.0, left, marker_indices=self.kinds)
            return self.zeros

    ranges = mdp.UniformVelocityCommandCfg.Ranges(lin_vel_x=(2.0, 2.0), lin_vel_y=(0.0, 0.0), ang_vel_z=(0.0, 0.0))
    command = mdp.UniformVelocityCommandCfg(asset_name="robot", resampling_time_range=(9.0, 9.0), ranges=ranges)
    cfg = term_cfg(rewards={"shows": RewardTermCfg(func=Shows, weight=1.0)}, commands={"velocity": command})
    with closing(ManagerBasedRLEnv(cfg)) as env:
        markers = env.sim.core.render_context.markers
        markers.is_watched = True
        env.reset()
        run(env, pushes(8))
        states = {stage.name: stage.block.state for stage in env.core_env.stepper.stages if stage.block}
        assert states["rewards.shows"] == "captured"
        ball = of_kind(markers.collect(2), "sphere")
        assert [*ball.poses[0, :3], *ball.sizes[0], *ball.colors[0]] == pytest.approx([1, 1, 1, *[0.3] * 3, 0, 0, 1, 1])
        assert np.ravel(arrows_of(markers.collect(3))) == pytest.approx([1, 1, 1, 0, 2, 0], abs=1e-5)

        env.command_manager.set_debug_vis(True)
        assert arrows_of(markers.collect(2))[1] == pytest.approx(np.array([[1, 0, 0]]), abs=1e-5)
        env.sim.core.render_context.subject.hold_velocity_command(2, (0.0, -1.0, 0.0))
        assert arrows_of(markers.collect(2))[1] == pytest.approx(np.array([[0, -0.5, 0]]), abs=1e-5)
        env.command_manager.set_debug_vis(False)
        assert len(markers.collect(2)) == 1
