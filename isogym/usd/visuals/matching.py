"""Which link of a maker's file is which of a robot's, and how their frames lie to each other."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from pxr import Sdf, Usd

from isogym.errors import unknown_name
from isogym.model import joint_motion
from isogym.usd.attributes import Y_UP, authored
from isogym.usd.forest import Forest, rest_pose
from isogym.usd.frames import world_pose
from isogym.usd.joints import parse_joints
from isogym.usd.schemas import name_of

_LEVER = 0.1
"""A turn of a joint's axis counts as the shift that it makes this far away, m."""
_SAME_PLACE = 2e-3


@dataclass(eq=False)
class Link:
    """A link with all joints at zero. Poses, points and directions are in the frame of its file."""

    name: str
    path: str
    parent: "Link | None"
    pose: np.ndarray
    kind: str = ""
    """Of the joint that moves it. It is empty for a base and for a welded link."""
    anchor: np.ndarray = field(default_factory=lambda: np.zeros(3))
    axis: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @property
    def lead(self) -> "Link":
        """The first of the links that it is welded to."""
        return self if self.kind or not self.parent else self.parent.lead


@dataclass
class Match:
    """One of the robot's links, and the maker's that it takes its looks from."""

    ours: Link
    theirs: Link
    to_ours: np.ndarray
    """The pose that leads from the maker's frame to the robot's, around this link."""
    misfit: float
    """How far apart that leaves the two files' joints on this link, m."""


def links_of(root: Usd.Prim, from_world: np.ndarray) -> list[Link]:
    """Parents first, and the tree with the most freedom first."""
    forest, links = Forest(root), []

    def add(path: Sdf.Path, parent: Link | None) -> None:
        prim, connections = forest.bodies[path], forest.incoming.get(path, [])
        pose = parent.pose @ rest_pose(connections[0]) if parent else from_world @ world_pose(prim)[0]
        links.append(link := Link(name_of(prim), str(path), parent, pose))
        joints = [joint for each in connections for joint in parse_joints(each.prim, 0, each.frames[1])]
        for joint in (each for each in joints if each.reference):
            link.pose = link.pose @ np.linalg.inv(joint_motion(joint, joint.reference))
        if joints:
            frame = link.pose @ joints[-1].frame
            link.kind, link.anchor, link.axis = joints[-1].kind, frame[:3, 3], frame[:3, joints[-1].axis]
        for child in forest.children(path):
            add(child, link)

    for top in sorted(forest.tops(), key=forest.freedom, reverse=True):
        add(top, None)
    return links


def match_links(
    robot: Usd.Prim, ours: list[Link], theirs: list[Link], renamed: Mapping[str, str], maker: Usd.Prim
) -> list[Match]:
    """By name and, where names do not help, by a joint at the same place on links that already match."""
    pairs = _by_name(ours, theirs, renamed)
    free = [each for each in theirs if each not in pairs.values() and each.name not in renamed]
    if not any(each.lead is ours[0] for each in pairs) and theirs[0] in free:
        pairs[ours[0]] = free.pop(0)
    matches: dict[Link, Match] = {}
    for link in ours:
        above = link.parent
        while above and above not in matches:
            above = above.parent
        if link not in pairs and link.kind and above and link.parent and above.lead is link.parent.lead:
            beside = [each for each in free if each.parent and each.parent.lead is matches[above].theirs.lead]
            alike = [each for each in beside if _is_same_joint(link, each, matches[above].to_ours)]
            if len(alike) == 1:
                pairs[link] = free.pop(free.index(alike[0]))
        if link in pairs:
            same_frame = link.pose @ np.linalg.inv(pairs[link].pose)
            if above:
                guesses = [matches[above].to_ours, same_frame]
            else:
                upright = np.eye(4)
                upright[:3, 3] = link.pose[:3, 3] - pairs[link].pose[:3, 3]
                guesses = [same_frame, upright][:: -1 if authored(maker, Y_UP) != authored(robot, Y_UP) else 1]
            matches[link] = Match(link, pairs[link], *_best(guesses, _joints_on(link, pairs)))
    return list(matches.values())


def _by_name(ours: list[Link], theirs: list[Link], renamed: Mapping[str, str]) -> dict[Link, Link]:
    our_names, their_names = ({each.name: each for each in reversed(links)} for links in (ours, theirs))
    for name, new in renamed.items():
        if name not in their_names:
            raise unknown_name("link of the maker's file, in looks_links,", name, reversed(their_names))
        if new and new not in our_names:
            raise unknown_name("link of the robot, in looks_links,", new, reversed(our_names))
    pairs = {our_names[new]: their_names[name] for name, new in reversed([*renamed.items()]) if new}
    for our_keys, their_keys in zip(_spellings(ours), _spellings(theirs), strict=True):
        unused = {
            key: each
            for key, each in zip(their_keys[::-1], theirs[::-1], strict=True)
            if each.name not in renamed and each not in pairs.values()
        }
        pairs |= {
            each: unused.pop(key)
            for key, each in zip(our_keys, ours, strict=True)
            if key in unused and each not in pairs
        }
    return pairs


def _spellings(links: list[Link]) -> tuple[list[str], list[str]]:
    """Their names; and the same without a shared prefix, the word "link", case or punctuation."""
    names = [each.name for each in links]
    prefixes = {re.sub(r"(?<=[_/:]).*", "", each) for each in names if each != "world"}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    return names, [re.sub(r"link|[\W_]", "", each.removeprefix(prefix).lower()) or each for each in names]


def _joints_on(link: Link, pairs: dict[Link, Link]) -> list[tuple[Link, Link]]:
    """The matched joints that move it, or that it carries."""
    return [
        (ours, theirs)
        for ours, theirs in pairs.items()
        if ours.kind and ours.kind == theirs.kind
        if (ours is link.lead and theirs is pairs[link].lead)
        or (ours.parent and theirs.parent and (ours.parent.lead, theirs.parent.lead) == (link.lead, pairs[link].lead))
    ]


def _gap(ours: Link, theirs: Link, to_ours: np.ndarray) -> float:
    """How far two joints are from making the same motion, m. A hinge may sit anywhere along its axis."""
    shift = to_ours[:3, :3] @ theirs.anchor + to_ours[:3, 3] - ours.anchor
    if ours.kind == "ball":
        return float(np.linalg.norm(shift))
    turn = _LEVER * np.linalg.norm(np.cross(to_ours[:3, :3] @ theirs.axis, ours.axis))
    return float(max(turn, np.linalg.norm(np.cross(shift, ours.axis)) * (ours.kind == "revolute")))


def _is_same_joint(ours: Link, theirs: Link, to_ours: np.ndarray) -> bool:
    is_aligned = ours.kind == theirs.kind and (ours.kind == "ball" or to_ours[:3, :3] @ theirs.axis @ ours.axis > 0)
    return bool(is_aligned) and _gap(ours, theirs, to_ours) < _SAME_PLACE


def _best(guesses: list[np.ndarray], joints: list[tuple[Link, Link]]) -> tuple[np.ndarray, float]:
    """The first guess that puts the joints together, or else the nearest of them and of a fit; with its misfit."""
    tried = [*guesses, _fitted(guesses[0], joints)] if joints else guesses
    misfits = [max((_gap(*pair, each) for pair in joints), default=0.0) for each in tried]
    best = int(np.argmin(np.maximum(misfits, _SAME_PLACE / 10)))
    return tried[best], misfits[best]


def _fitted(guess: np.ndarray, joints: list[tuple[Link, Link]]) -> np.ndarray:
    """The least-squares pose for the joints' anchors and axes. `guess` settles any turn that they leave free."""
    from scipy.spatial.transform import Rotation  # slow to import

    ours, theirs = (
        np.array([each.anchor + reach * each.axis for each in side for reach in (-_LEVER, _LEVER)])
        for side in zip(*joints, strict=True)
    )
    hint, pose = 1e-4 * np.eye(3), np.eye(4)
    vectors = np.vstack([ours - ours.mean(0), hint @ guess[:3, :3].T]), np.vstack([theirs - theirs.mean(0), hint])
    pose[:3, :3] = Rotation.align_vectors(*vectors)[0].as_matrix()
    pose[:3, 3] = ours.mean(0) - pose[:3, :3] @ theirs.mean(0)
    return pose
