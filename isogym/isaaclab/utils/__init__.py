"""`isaaclab.utils`. Import `configclass` from its module: here the name is the decorator."""

from isogym.isaaclab.utils.array import *
from isogym.isaaclab.utils.buffers import *
from isogym.isaaclab.utils.configclass import checked_apply, clone, configclass, instantiate, replace, validate
from isogym.isaaclab.utils.dict import *
from isogym.isaaclab.utils.interpolation import LinearInterpolation
from isogym.isaaclab.utils.string import *
from isogym.isaaclab.utils.timer import Timer
from isogym.isaaclab.utils.types import ArticulationActions
from isogym.isaaclab.utils.version import *
