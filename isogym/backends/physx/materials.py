"""The combine modes for PhysX, where no surface can leave the choice to the other. This needs no engine."""

from collections import defaultdict

from isogym.errors import UnsupportedError
from isogym.model import LARGER, SceneModel


def physx_modes(scene: SceneModel) -> defaultdict[str, tuple[str, ...]]:
    """For friction and for restitution, by the path of each shape and of the ground."""
    modes = defaultdict[str, tuple[str, ...]](lambda: LARGER)
    surfaces, partners = {}, defaultdict(list)
    for both in scene.touching_surfaces() if scene.names_combine_modes() else ():
        for own, other in (both, both[::-1]):
            surfaces[own.path] = own
            partners[own.path].append(other.combine_modes)
    for path, surface in surfaces.items():
        modes[path] = tuple(
            mode or _stand_in(path, {each[index] for each in partners[path]})
            for index, mode in enumerate(surface.combine_modes)
        )
    return modes


def _stand_in(path: str, partners: set[str | None]) -> str:
    """A mode that gives the same contacts as naming none."""
    if partners <= {None, "max"}:
        return "max"
    if None in partners:
        raise UnsupportedError(
            f"{path} names no combine mode, and can touch both a surface that does and one that does not. PhysX cannot "
            "follow that. Name the modes in its material, or in SimulationCfg.physics_material."
        )
    return "average"  # which every other mode overrules
