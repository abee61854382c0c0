"""`isaaclab_assets`, for a user who has no copy of it: the common robots, with 3.0's values or 2.3's."""

from isogym.isaaclab.robots.arms import *
from isogym.isaaclab.robots.classic import *
from isogym.isaaclab.robots.humanoids import *
from isogym.isaaclab.robots.quadrupeds import *
