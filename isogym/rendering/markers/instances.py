"""Markers that torch code places."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from isogym.errors import ConfigError
from isogym.rendering.markers.layers import Markers, ShownEnv
from isogym.rendering.markers.marks import UPRIGHT, Marks
from isogym.sim import SimulationContext
from isogym.sim.arrays import ArrayLike, as_tensor

_ROW_SHAPES = {"translations": (3,), "orientations": (4,), "scales": (3,), "marker_indices": (), "env_ids": ()}
_MOST_NEARBY = 2000


class VisualizationMarkers:
    """Copies of some `prototypes`, which a torch term or a script places with `visualize`.

    `name` labels their checkbox in the browser view.
    """

    def __init__(self, sim: SimulationContext | None, name: str, *prototypes: Marks) -> None:
        """Without a simulation, nothing draws them."""
        self._markers: Markers | None = sim.render_context.markers if sim else None
        self._prototypes = prototypes
        self._kept: dict[str, Tensor] = {}
        self._is_visible = True
        if sim and self._markers:
            self._sim = sim
            self._markers.add(name, self._draw)

    @property
    def num_prototypes(self) -> int:
        """How many shapes `marker_indices` may choose from."""
        return len(self._prototypes)

    def set_visibility(self, visible: bool) -> None:
        """Show or hide them all."""
        self._is_visible = visible

    def is_visible(self) -> bool:
        """What `set_visibility` last set."""
        return self._is_visible

    def visualize(
        self,
        translations: ArrayLike = None,
        orientations: ArrayLike = None,
        scales: ArrayLike = None,
        marker_indices: ArrayLike | Sequence[int] = None,
        env_ids: ArrayLike = None,
    ) -> None:
        """Place M markers. What is left out stays as it was. A term that calls this can still be captured.

        `translations` is `[M, 3]` in the world, `orientations` `[M, 4]` in xyzw, and `scales` `[M, 3]`.
        `marker_indices` chooses each one's prototype, and `env_ids` the env that shows it. Without those, M markers
        are shared out evenly if the number of envs divides M, and else every env shows them all.
        """
        if self._markers and self._markers.is_watched:
            given = translations, orientations, scales, marker_indices, env_ids
            for name, values in zip(_ROW_SHAPES, given, strict=True):
                if values is not None:
                    self._keep(name, as_tensor(values))

    def _keep(self, name: str, rows: Tensor) -> None:
        """At a fixed address, so that a replay of the caller brings it up to date."""
        if not rows.ndim or rows.shape[1:] != _ROW_SHAPES[name]:
            wanted = ", ".join(map(str, ("M", *_ROW_SHAPES[name])))
            raise ConfigError(f"The markers' {name} must have the shape [{wanted}], got {list(rows.shape)}.")
        kept, resetting = self._kept.get(name), self._sim.dispatcher.selection
        if kept is not None and len(kept) == len(rows):
            kept.copy_(rows)
        elif kept is not None and resetting and len(kept) == self._sim.num_envs and len(rows) == len(resetting[0]):
            kept[resetting[0]] = rows.to(kept)
        else:
            with torch.inference_mode(False):
                self._kept[name] = torch.empty(rows.shape, device=self._sim.device).copy_(rows)

    def _as_xyzw(self, orientations: np.ndarray) -> np.ndarray:
        return orientations

    def _draw(self, shown: ShownEnv) -> Iterator[Marks]:
        if not self._is_visible or (places := self._kept.get("translations")) is None:
            return
        kept = {name: values for name, values in self._kept.items() if len(values) == len(places)}
        rows = (kept["env_ids"] == shown.index).nonzero()[:, 0] if "env_ids" in kept else self._rows_in(shown, places)
        own = {name: values[rows].cpu().numpy() for name, values in kept.items()}
        turns = self._as_xyzw(own["orientations"]) if "orientations" in own else np.tile(UPRIGHT, (len(rows), 1))
        poses, scales = np.hstack([own["translations"], turns]), own.get("scales", np.ones((len(rows), 3)))
        indices = own.get("marker_indices", np.zeros(len(rows)))
        if not np.isin(indices, range(self.num_prototypes)).all():
            raise ConfigError(f"marker_indices must be from 0 to {self.num_prototypes - 1}, got {indices.max():g}.")
        for index, prototype in enumerate(self._prototypes):
            yield prototype.placed(poses[indices == index], scales[indices == index])

    def _rows_in(self, shown: ShownEnv, places: Tensor) -> Tensor:
        count, rows = self._sim.num_envs, torch.arange(len(places), device=places.device)
        if len(rows) == count:
            return rows[shown.index, None]
        centre = shown.origin + (shown.poses[0, :3] if len(shown.poses) else 0)
        distances = (places - places.new_tensor(centre)).norm(dim=1).nan_to_num(1e9, 1e9)
        if len(rows) % count:
            return distances.argsort()[:_MOST_NEARBY]
        # Tasks flatten `[N, K, 3]`, or join K arrays of `[N, 3]`. In the true order, an env's lie nearer its robot.
        orders = rows.view(count, len(rows) // count)[shown.index], rows[shown.index :: count]
        return min(orders, key=lambda order: float(distances[order].log1p().sum()))
