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
        models = list(self.sim.model.articulations.values())
        for model in models:
            if len(model.joints) > MAX_JOINTS or len(model.shapes) > MAX_SHAPES:
                raise UnsupportedError(
                    f"{model.path} has {len(model.joints)} joints and {len(model.shapes)} colliders; "
                    f"'fused' takes up to {MAX_JOINTS} and {MAX_SHAPES}."
                )
            if model.self_collision and len({shape.body for shape in model.shapes}) > 1:
                raise UnsupportedError(
                    f"{model.path} asks for self-collision, which neither 'fused' nor any other backend has. "
                    "Spawn it with articulation_props=ArticulationRootPropertiesCfg(enabled_self_collisions=False)."
                )
        if len(colliding := [model.path for model in models if model.shapes]) > 1:
            raise UnsupportedError(
                f"{' and '.join(colliding)} could touch, and neither 'fused' nor any other backend has contact between "
                "bodies. Spawn all but one with collision_props=CollisionPropertiesCfg(collision_enabled=False)."
            )
        for articulation in self.sim.articulations:
            articulation.build_engine(self.cfg)

    def step(self) -> None:
        for _ in range(self.cfg.num_substeps):
            for articulation in self.sim.articulations:
                articulation.issue_drives()
                articulation.issue_step()

    def release(self) -> None:
        for articulation in self.sim.articulations:
            articulation.release_engine()
