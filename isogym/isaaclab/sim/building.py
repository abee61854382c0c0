"""A simulation for the length of a block, as tests and small scripts make one."""

import contextlib
from collections.abc import Iterator

from isogym.isaaclab.sim.context import SimulationContext
from isogym.isaaclab.sim.simulation_cfg import SimulationCfg
from isogym.isaaclab.sim.spawner_cfg import GroundPlaneCfg


@contextlib.contextmanager
def build_simulation_context(
    create_new_stage: bool = True,
    gravity_enabled: bool = True,
    device: str = "cuda:0",
    dt: float = 0.01,
    sim_cfg: SimulationCfg | None = None,
    add_ground_plane: bool = False,
    add_lighting: bool = False,
    auto_add_lighting: bool = False,
) -> Iterator[SimulationContext]:
    """A simulation that closes at the end of the block. The other settings serve only without `sim_cfg`."""
    sim = SimulationContext(sim_cfg or SimulationCfg(device, dt, (0.0, 0.0, -9.81 * gravity_enabled)))
    try:
        if add_ground_plane:
            ground = GroundPlaneCfg()
            ground.func("/World/defaultGroundPlane", ground)
        yield sim
    finally:
        sim.close()
