"""Frames that are fixed to bodies, found by name: a body's own, a site, a merged link, or any prim under a link."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from pxr import UsdGeom

from isogym.configs import resolve_matching_names
from isogym.errors import ConfigError, UnsupportedError
from isogym.model import ArticulationModel, pose_vector
from isogym.model.alternatives import are_apart, each_alternative
from isogym.sim import SimulationContext
from isogym.sim.cloner import prototype_path
from isogym.usd.attributes import prims_under
from isogym.usd.frames import world_pose


@dataclass(frozen=True)
class Frame:
    """A frame that is fixed to `body` of the articulation `model`."""

    model: ArticulationModel
    body: int
    name: str
    paths: tuple[str, ...]
    """The prim paths that it answers to, beside its name under the articulation's."""
    poses: list[np.ndarray]
    """4x4, in the body's frame: the one, or one for each of a `MultiAssetCfg`'s assets."""

    @property
    def pose(self) -> np.ndarray:
        """4x4, in the body's frame. It is refused where that differs between envs."""
        if are_apart(self.poses):
            raise UnsupportedError(f"{self.name!r} lies elsewhere on its link in each of {self.model.path}'s assets.")
        return self.poses[0]

    def on_tree(self, sim: SimulationContext) -> tuple[int, Any]:
        """A row of its articulation's `Tree`, and its transform in that row's frame."""
        if not are_apart(self.poses):
            return self.body, self.transform()
        number = [each.paths for each in shifting_frames(sim, self.model)].index(self.paths)
        return len(self.model.bodies) + number, wp.transform_identity()

    def transform(self) -> Any:
        """`pose`, for Warp."""
        if self.model.scales and self.pose[:3, 3].any():
            raise UnsupportedError(f"{self.name!r} lies elsewhere in each env, as {self.model.path} has scales.")
        return wp.transform(*pose_vector(self.pose))


def _bodies(model: ArticulationModel, sim: SimulationContext) -> Iterator[Frame]:
    for index, body in enumerate(model.bodies):
        yield Frame(model, index, body.name, (body.path, model.path), [np.eye(4)])


def _links(model: ArticulationModel) -> dict[str, tuple[int, np.ndarray]]:
    """Each rigid-body prim's body, and its pose in that."""
    return {path: (index, pose) for index, body in enumerate(model.bodies) for path, pose in body.prim_poses.items()}


def _sites(model: ArticulationModel, sim: SimulationContext) -> Iterator[Frame]:
    links = _links(model)
    for site in sim.model.sites:
        if site.name and site.body in links:
            poses = [sim.model.locate(site, number).pose for number in range(len(model.alternatives) + 1)]
            yield Frame(model, links[site.body][0], site.name, (site.path,), poses)


def _merged_links(model: ArticulationModel, sim: SimulationContext) -> Iterator[Frame]:
    models = each_alternative(model)
    for path, (body, _) in _links(model).items():
        if path != model.bodies[body].path:
            poses = [each.bodies[body].prim_poses[path] for each in models]
            yield Frame(model, body, path.rpartition("/")[2], (path,), poses)


def shifting_frames(sim: SimulationContext, model: ArticulationModel) -> list[Frame]:
    """The sites and merged links that lie elsewhere on their bodies in some envs."""
    frames = [*_sites(model, sim), *_merged_links(model, sim)] if model.alternatives else []
    return [each for each in frames if are_apart(each.poses)]


def _other_prims(model: ArticulationModel, sim: SimulationContext) -> Iterator[Frame]:
    links = _links(model)
    for prim in prims_under(sim.stage.GetPrimAtPath(model.path)):
        owners = [each for each in map(str, prim.GetPath().GetPrefixes()) if each in links]
        if owners and prim.IsA(UsdGeom.Xformable):
            (body, pose), owner = links[owners[-1]], world_pose(sim.stage.GetPrimAtPath(owners[-1]))[0]
            within = np.linalg.inv(owner) @ world_pose(prim)[0]
            yield Frame(model, body, prim.GetName(), (str(prim.GetPath()),), [pose @ within])


def _match(
    sim: SimulationContext, models: list[ArticulationModel], pattern: str, by_path: bool, any_prim: bool = True
) -> list[Frame]:
    """The frames of the first kind that has a match, so that a pattern for links takes no site with a like name."""
    known: dict[str, None] = {}
    for kind in (_bodies, _sites, _merged_links, _other_prims)[: 3 + any_prim]:
        frames = [frame for model in models for frame in kind(model, sim)]
        names = [(f"{each.model.path}/{each.name}", *each.paths) if by_path else (each.name,) for each in frames]
        with contextlib.suppress(ConfigError):
            matched = set(resolve_matching_names(pattern, [name for own in names for name in own])[1])
            return [frame for frame, own in zip(frames, names, strict=True) if matched.intersection(own)]
        if kind is not _other_prims:
            known |= dict.fromkeys(name for own in names for name in own)
    resolve_matching_names(pattern, list(known), kind="body, site or merged link")
    raise AssertionError("The line above raises, as nothing matched.")


def match_frames(sim: SimulationContext, prim_path: str, any_prim: bool = True) -> list[Frame]:
    """The frames of any articulation whose path, or whose name under the articulation's path, matches a regex."""
    return _match(sim, [asset.model for asset in sim.articulations], prototype_path(prim_path), True, any_prim)


def one_frame(sim: SimulationContext, model: ArticulationModel, name: str) -> Frame:
    """The only frame of an articulation whose name matches a regex."""
    frames = _match(sim, [model], name, by_path=False)
    if len(frames) != 1:
        raise ConfigError(
            f"{name!r} must name one body or frame, and matches {', '.join(each.name for each in frames)}."
        )
    return frames[0]


def asset_of(sim: SimulationContext, frame: Frame) -> Any:
    """The articulation that carries a frame."""
    return next(asset for asset in sim.articulations if asset.model is frame.model)
