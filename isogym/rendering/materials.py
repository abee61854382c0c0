"""Material writers, which push changes of appearance to the renderers."""

from collections.abc import Sequence
from functools import cached_property

import torch
import warp as wp

from isogym.configs import configclass, resolve_matching_names
from isogym.rendering.renderer import BaseRenderer
from isogym.sim import BackendCfg, ProxyArray, SimulationContext
from isogym.sim.arrays import ArrayLike
from isogym.sim.cloner import prototype_path
from isogym.sim.selection import ByIndex, Ids
from isogym.usd.looks.textures import Look
from isogym.usd.visuals import Visual

GROUND_COLOR = (0.78, 0.8, 0.83)


@configclass
class MaterialWriterCfg(BackendCfg):
    """Names a resource with `issue_write(renderer, envs)`, which is called before that renderer draws."""

    role = "material_writer"
    class_type = f"{__name__}:Colors"


class Colors:
    """Each env's colour of each visual, and last of the ground: RGB as displayed, from 0 to 1."""

    def __init__(self, cfg: MaterialWriterCfg) -> None:
        self._sim = SimulationContext.current()

    @cached_property
    def looks(self) -> list[Visual | Look]:
        """What the stage states of each visual, and last of the ground."""
        context = self._sim.render_context
        return [*context.visuals, context.ground_look or Look(GROUND_COLOR)]

    def texture_means(self) -> list[tuple[float, ...]]:
        """For each, the factor that stands for its texture where that is not drawn. It is white without one."""
        return [each.texture.mean if each.texture else (1.0, 1.0, 1.0) for each in self.looks]

    @cached_property
    def values(self) -> ProxyArray:
        """`[N, visuals + 1]` vec3, each of which multiplies its surface's texture. The next image shows a change."""
        values = self._sim.zeros(len(self.looks), dtype=wp.vec3, contiguous=True)
        values.torch.copy_(torch.tensor([each.color for each in self.looks]))
        return values

    def find(self, prim_path: str) -> list[int]:
        """The visuals at or under the prims that match a regex."""
        paths = self._sim.render_context.paths
        above = [[path[:end] for end, each in enumerate(f"{path}/") if each == "/" and end] for path in paths]
        known = list(dict.fromkeys(prefix for prefixes in above for prefix in prefixes))
        matched = set(resolve_matching_names(prototype_path(prim_path), known, kind="visible prim")[1])
        return [index for index, prefixes in enumerate(above) if matched.intersection(prefixes)]

    def set(self, prim_path: str, color: ArrayLike | Sequence[float], env_ids: Ids = None) -> None:
        """Paint all that lies under a regex's matches. `color` is `[3]`, or `[len(env_ids), 1, 3]`."""
        ByIndex(env_ids, self.find(prim_path)).assign(color=(self.values.torch, color))

    def issue_write(self, renderer: BaseRenderer, envs: ProxyArray) -> None:
        """Give a renderer these envs' colours."""
        renderer.issue_colors(self.values, envs)

    def close(self) -> None:
        """It holds nothing native."""
