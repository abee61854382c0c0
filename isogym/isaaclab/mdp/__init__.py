"""`isaaclab.envs.mdp`: the stock terms of the installed version of Isaac Lab."""

from isogym.isaaclab.mdp import (
    actions,
    bodies,
    commands,
    curriculums,
    events,
    images,
    joints,
    looks,
    observations,
    rewards,
    terminations,
)
from isogym.isaaclab.mdp.actions import *
from isogym.isaaclab.mdp.commands import *
from isogym.isaaclab.mdp.draws import _randomize_prop_by_op, _validate_scale_range
from isogym.isaaclab.mdp.images import _read_camera_output
from isogym.isaaclab.mdp.recorders import *

# Which terms a module defines depends on the version, so none can list them beforehand.
_TERMS = {
    name: term
    for module in (bodies, curriculums, events, images, joints, looks, observations, rewards, terminations)
    for name, term in vars(module).items()
    if not name.startswith("_") and getattr(term, "__module__", None) == module.__name__
}
globals().update(_TERMS)

__all__ = [*actions.__all__, *commands.__all__, *_TERMS]
