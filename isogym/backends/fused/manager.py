"""Steps every articulation's kernel."""

from isogym.backends.fused.cfg import FusedCfg
from isogym.errors import CapacityError, UnsupportedError
from isogym.sim import PhysicsManager
from isogym.sim.faults import Faults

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
        self._faults = Faults(["max_contacts"], self.sim.device)
        for articulation in self.sim.articulations:
            articulation.build_engine(self.cfg, self._faults.counts)
        self._capacity = max((articulation.max_contacts for articulation in self.sim.articulations), default=0)

    def step(self) -> None:
        for _ in range(self.cfg.num_substeps):
            for articulation in self.sim.articulations:
                articulation.issue_step()
        if self._capacity and self.sim.device != "cpu":
            self.sim.dispatcher.run_engine(self._faults.send, capturable=True)

    def raise_faults(self) -> None:
        if self._capacity and (found := self._faults.take()):
            raise CapacityError(
                f"'fused' dropped {found['max_contacts']} contact(s). "
                f"Raise sim.physics.max_contacts above {self._capacity}."
            )

    def release(self) -> None:
        for articulation in self.sim.articulations:
            articulation.release_engine()
