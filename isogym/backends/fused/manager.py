"""Steps every articulation's kernel."""

from isogym.backends.fused.cfg import FusedCfg
from isogym.errors import UnsupportedError
from isogym.sim import PhysicsManager

MAX_JOINTS = 64
MAX_SHAPES = 128


class FusedManager(PhysicsManager):
    package = "isogym.backends.fused"
    cfg: FusedCfg

    def build(self) -> None:
        for model in self.sim.model.articulations.values():
            if len(model.joints) > MAX_JOINTS or len(model.shapes) > MAX_SHAPES:
                raise UnsupportedError(
                    f"{model.path} has {len(model.joints)} joints and {len(model.shapes)} colliders; "
                    f"'fused' takes up to {MAX_JOINTS} and {MAX_SHAPES}. Use newton_mjwarp or ovphysx."
                )
        for articulation in self.sim.articulations:
            articulation.build_engine(self.cfg)

    def step(self) -> None:
        for _ in range(self.cfg.num_substeps):
            for articulation in self.sim.articulations:
                articulation.issue_step()

    def release(self) -> None:
        for articulation in self.sim.articulations:
            articulation.release_engine()
