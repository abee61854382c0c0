"""A robot's looks from another file, which `FileCfg.looks` names. That file is read only when something is drawn."""

import json
import logging
from pathlib import Path

import numpy as np
from pxr import Sdf, Usd

from isogym.errors import ConfigError
from isogym.usd import adjusting
from isogym.usd.attributes import Y_UP, authored
from isogym.usd.files import LOOKS, FileCfg
from isogym.usd.frames import world_pose
from isogym.usd.ignoring import IGNORABLE
from isogym.usd.joints import owning_body
from isogym.usd.looks.visual import STILL, Visual
from isogym.usd.parser import naming_file
from isogym.usd.schemas import PreviewSurfaceCfg
from isogym.usd.spawners import new_stage
from isogym.usd.visuals.matching import Link, Match, links_of, match_links
from isogym.usd.visuals.reader import LookReader

logger = logging.getLogger("isogym")

_NOTICED = 0.015
"""A larger misfit is warned of, m. Revisions of one robot differ by less."""


def makers_visuals(robot: Usd.Prim, reader: LookReader) -> dict[str, list[Visual]]:
    """By the path of each link that gets any: the visuals of the file that `robot` names, posed in that link."""
    stated, stage = json.loads(authored(robot, LOOKS)), new_stage()
    name, renamed = Path(stated["path"]).name, stated["links"]
    maker = FileCfg(stated["path"], list(IGNORABLE), packages=stated["packages"]).read(stage, Sdf.Path("/looks"))
    if stated["scale"]:
        adjusting.scale(maker, stated["scale"])
    if stated["material"]:
        PreviewSurfaceCfg(**stated["material"]).apply(maker)
    shapes: dict[str, list[Usd.Prim]] = {}
    for prim in reader.shapes_under(maker):
        shapes.setdefault(str(owner.GetPath()) if (owner := owning_body(prim)) else "", []).append(prim)
    with naming_file(maker):
        ours, theirs = links_of(robot, _unplaced(robot)), links_of(maker, np.eye(4))
        theirs = theirs or [Link(name, "", None, np.eye(4))]  # a file with no physics is one link
        matches = match_links(robot, ours, theirs, renamed, maker) if ours else []
        hosts = {link: _host(link, matches, renamed) for link in theirs if link.path in shapes}
        is_sure = renamed or len(matches) > 1 or sum(bool(each.kind) for each in ours) == 0
        if not (any(hosts.values()) and is_sure):
            raise ConfigError(
                f"none of its links with a visible shape ({_listed([*hosts])}) matches one of the robot's "
                f"({_listed(ours)}). Pair them in looks_links={{maker's name: robot's name}}."
            )
    dressed: dict[str, list[Visual]] = {}
    for link, host in hosts.items():
        if host:
            in_file = world_pose(stage.GetPrimAtPath(link.path))[0] if link.path else np.eye(4)
            to_link = np.linalg.inv(host.ours.pose) @ host.to_ours @ link.pose @ np.linalg.inv(in_file)
            for visual in (each for prim in shapes[link.path] for each in reader.visuals(prim, STILL, to_link)):
                visual.path = f"{host.ours.path}/looks{visual.path.removeprefix(str(maker.GetPath()))}"
                dressed.setdefault(host.ours.path, []).append(visual)
    left_out = [link for link, host in hosts.items() if not host and link.name not in renamed]
    _warn(name, ours, matches, left_out)
    return dressed


def _unplaced(robot: Usd.Prim) -> np.ndarray:
    """The pose that leads from the world to the robot's own file, with Z up."""
    upright = np.eye(4)
    if authored(robot, Y_UP):
        upright[1:3, 1:3] = [(0, -1), (1, 0)]
    return upright @ np.linalg.inv(world_pose(robot)[0])


def _host(link: Link, matches: list[Match], renamed: dict[str, str]) -> Match | None:
    """Its own match; that of the link it was renamed to; or that of the nearest link that it is welded to."""
    if link.name in renamed:
        return next((each for each in matches if each.ours.name == renamed[link.name]), None)
    by_theirs, above = {each.theirs: each for each in matches}, link
    while above not in by_theirs and above.parent and not above.kind:
        above = above.parent
    return by_theirs.get(above) or next((each for each in matches if each.theirs.lead is link.lead), None)


def _listed(links: list[Link]) -> str:
    return ", ".join(each.name for each in links) or "there are none"


def _warn(file: str, ours: list[Link], matches: list[Match], left_out: list[Link]) -> None:
    matched, lines = {each.ours.lead for each in matches}, []
    if left_out:
        lines.append(f"These links of it match none of the robot's, and are left out: {_listed(left_out)}.")
    if plain := [each for each in ours if each.kind and each not in matched]:
        lines.append(f"These links of the robot match none of its, and keep their own looks: {_listed(plain)}.")
    if lines:
        lines.append("Pair them in looks_links={maker's name: robot's name}.")
    if misfits := [f"{each.ours.name} ({1000 * each.misfit:.0f} mm)" for each in matches if each.misfit > _NOTICED]:
        lines.append(f"Its joints lie elsewhere on {', '.join(misfits)}. Is it the same robot?")
    if lines:
        logger.warning("The looks of %s do not wholly fit:\n  %s", file, "\n  ".join(lines))
