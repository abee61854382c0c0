"""What MuJoCo-Warp does not know of a contact, written into it between detection and the solve."""

from typing import Any

import numpy as np
import warp as wp
from mujoco_warp._src.types import vec5

from isogym.assets.materials import combine
from isogym.model import COMBINE_MODES, SceneModel, Shape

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
    """MuJoCo takes the larger."""
    contact = wp.tid()
    if contact < count[0] and geom_priority[geoms[contact][0]] == geom_priority[geoms[contact][1]]:
        first, second, world = geoms[contact][0], geoms[contact][1], worlds[contact] % geom_friction.shape[0]
        mode = wp.max(geom_mode[first], geom_mode[second])
        sliding = wp.max(
            combine(mode, geom_friction[world, first][0], geom_friction[world, second][0]), _LEAST_FRICTION
        )
        others = frictions[contact]
        frictions[contact] = vec5(sliding, sliding, others[2], others[3], others[4])


@wp.kernel(enable_backward=False)
def _apply_pairs(
    count: wp.array[int],
    geoms: wp.array[wp.vec2i],
    pair_of: wp.array2d[int],
    pair_dimension: wp.array[int],
    pair_margin: wp.array2d[float],
    pair_friction: wp.array2d[vec5],
    pair_solref: wp.array2d[wp.vec2],
    pair_solimp: wp.array2d[vec5],
    dimensions: wp.array[int],
    margins: wp.array[float],
    frictions: wp.array[vec5],
    solrefs: wp.array[wp.vec2],
    solimps: wp.array[vec5],
) -> None:
    contact = wp.tid()
    if contact < count[0]:
        pair = pair_of[geoms[contact][0], geoms[contact][1]]
        if pair >= 0:
            dimensions[contact] = pair_dimension[pair]
            margins[contact] = pair_margin[0, pair]
            frictions[contact] = wp.max(pair_friction[0, pair], vec5(_LEAST_FRICTION))
            solrefs[contact] = pair_solref[0, pair]
            solimps[contact] = pair_solimp[0, pair]


@wp.kernel(enable_backward=False)
def _void_absent(
    count: wp.array[int],
    geoms: wp.array[wp.vec2i],
    worlds: wp.array[int],
    turns: wp.array[wp.vec2i],
    margins: wp.array[float],
    distances: wp.array[float],
    kinds: wp.array[int],
) -> None:
    """Every world has the shapes of all of a `MultiAssetCfg`'s assets."""
    contact = wp.tid()
    for side in range(wp.where(contact < count[0], 2, 0)):
        turn = turns[geoms[contact][side]]
        if worlds[contact] % turn[1] != turn[0]:
            kinds[contact] = 0
            distances[contact] = margins[contact] - 1e-3  # adhesion would count one that is beyond its margin


class ContactRules:
    """Combine modes, pairs that Newton's pipeline finds, and shapes that are absent from an env."""

    def __init__(self, scene: SceneModel, paths: list[str], native: Any, newton_collides: bool) -> None:
        """`paths` are the labels of the geoms of `native`, MuJoCo's model."""
        surfaces: dict[str, Any] = {each.path: each for each in scene.surfaces()}
        self._modes = self._pairs = self._turns = None
        if combines := "combine modes" in scene.features():
            named = {
                path: COMBINE_MODES.index(mode) for path, each in surfaces.items() if (mode := each.combine_modes[0])
            }
            self._modes = wp.array([named.get(path, -1) for path in paths], int)
        if native.npair and (newton_collides or combines):
            pairs = np.full((native.ngeom, native.ngeom), -1)
            pairs[native.pair_geom1, native.pair_geom2] = range(native.npair)
            self._pairs = wp.array(np.maximum(pairs, pairs.T), int)
        if any(model.alternatives for model in scene.articulations.values()):
            turns = {path: each.turn for path, each in surfaces.items() if isinstance(each, Shape)}
            self._turns = wp.array([turns.get(path.removesuffix("/core"), (0, 1)) for path in paths], wp.vec2i)

    def __call__(self, model: Any, data: Any) -> None:
        """These are MuJoCo-Warp's."""
        found = data.contact

        def launch(kernel: wp.Kernel, *arguments: Any) -> None:
            wp.launch(kernel, data.naconmax, [data.nacon, found.geom, *arguments])

        if self._modes is not None:
            launch(
                _combine_frictions, found.worldid, model.geom_friction, model.geom_priority, self._modes, found.friction
            )
        if self._pairs is not None:
            stated = model.pair_dim, model.pair_margin, model.pair_friction, model.pair_solref, model.pair_solimp
            own = found.dim, found.includemargin, found.friction, found.solref, found.solimp
            launch(_apply_pairs, self._pairs, *stated, *own)
        if self._turns is not None:
            launch(_void_absent, found.worldid, self._turns, found.includemargin, found.dist, found.type)
