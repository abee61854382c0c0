"""`isaaclab.utils`. Import `configclass` from its module: here the name is the decorator."""

from isogym.isaaclab.utils.configclass import checked_apply, clone, configclass, instantiate, replace, validate
from isogym.isaaclab.utils.dict import *
from isogym.isaaclab.utils.string import *
