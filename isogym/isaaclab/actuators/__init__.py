"""`isaaclab.actuators`."""

from isogym.isaaclab.actuators.cfg import *
from isogym.isaaclab.actuators.models import *
