"""Combine modes in MuJoCo-Warp, which takes the larger friction: each contact's is rewritten before it is solved."""

from typing import Any

import warp as wp
from mujoco_warp._src.types import vec5

from isogym.assets.materials import combine
from isogym.backends.newton.scene_solver import SceneSolver
from isogym.model import COMBINE_MODES, SceneModel

_LEAST_FRICTION = 1e-5  # MuJoCo's own floor


@wp.kernel(enable_backward=False)
def _combine_frictions(
    count: wp.array[int],
    geoms: wp.array[wp.vec2i],
    worlds: wp.array[int],
    geom_friction: wp.array2d[wp.vec3],
    geom_priority: wp.array[int],
    geom_mode: wp.array[int],
    frictions: wp.array[vec5],
) -> None:
    contact = wp.tid()
    if contact < count[0] and geom_priority[geoms[contact][0]] == geom_priority[geoms[contact][1]]:
        first, second, world = geoms[contact][0], geoms[contact][1], worlds[contact] % geom_friction.shape[0]
        mode = wp.max(geom_mode[first], geom_mode[second])
        sliding = wp.max(
            combine(mode, geom_friction[world, first][0], geom_friction[world, second][0]), _LEAST_FRICTION
        )
        others = frictions[contact]
        frictions[contact] = vec5(sliding, sliding, others[2], others[3], others[4])


class CombiningSolver(SceneSolver):
    """One that follows the scene's friction combine modes."""

    def __init__(self, scene: SceneModel, model: Any, **options: Any) -> None:
        super().__init__(scene, model, **options)
        named = {each.path: COMBINE_MODES.index(mode) for each in scene.surfaces() if (mode := each.combine_modes[0])}
        shapes = self.mjc_geom_to_newton_shape.numpy()[0]
        self._geom_mode = wp.array(
            [named.get(model.shape_label[each], -1) for each in shapes], int, device=model.device
        )
        self.mjw_model.callback.contactfilter = self._combine

    def _combine(self, model: Any, data: Any) -> None:
        found = [data.nacon, data.contact.geom, data.contact.worldid, model.geom_friction, model.geom_priority]
        wp.launch(_combine_frictions, data.naconmax, [*found, self._geom_mode, data.contact.friction])

    def _mujoco_warp_step(self) -> None:
        if not self.mjw_model.opt.run_collision_detection:  # Newton's own contacts pass no filter
            self._combine(self.mjw_model, self.mjw_data)
        super()._mujoco_warp_step()
