"""Drape a cloth over a ball, and record it as an animated USD stage. It needs the `newton` extra.

python examples/drape_cloth.py
"""

from pathlib import Path

import numpy as np
import tyro

from isogym.assets import DeformableObjectCfg, RigidObjectCfg
from isogym.backends.newton import NewtonVbdCfg
from isogym.rendering import VisualizerCfg
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.usd import GroundPlaneCfg, MeshRectangleCfg, RigidBodyPropertiesCfg, SphereCfg


def main(recording: Path = Path("drape.usdc"), seconds: float = 1.5) -> np.ndarray:
    """Returns where the cloth's nodes come to rest."""
    ball = SphereCfg(0.2, rigid_props=RigidBodyPropertiesCfg(kinematic_enabled=True))
    entities = {
        "ball": RigidObjectCfg(spawn=ball, init_state=RigidObjectCfg.InitialStateCfg(pos=(0.0, 0.0, 0.3))),
        "cloth": DeformableObjectCfg(
            spawn=MeshRectangleCfg((0.8, 0.8), (24, 24)),
            init_state=DeformableObjectCfg.InitialStateCfg((0.0, 0.0, 0.55)),
        ),
        "ground": GroundPlaneCfg(),
    }
    cfg = SimulationCfg(dt=0.01, physics=NewtonVbdCfg(), visualizer_cfgs=[VisualizerCfg("usd", path=recording)])
    with SimulationContext(cfg) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=1, entities=entities))
        sim.reset()
        for _ in range(round(seconds / cfg.dt)):
            sim.step(render=True)
        return scene["cloth"].data.nodal_pos_w.numpy()[0].copy()


if __name__ == "__main__":
    heights = tyro.cli(main)[:, 2]
    print(f"The cloth hangs from {heights.max():.2f} m down to {heights.min():.2f} m.")
