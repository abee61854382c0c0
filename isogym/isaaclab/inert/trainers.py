"""`isaaclab_rl.torchrl`, for a user who has no copy of it. A task may still define its cfg."""

from isogym.isaaclab import modules as _modules
from isogym.isaaclab import unsupported as _unsupported

TorchRlPpoCfg = _unsupported.refused_cfg("TorchRlPpoCfg", _modules.advice_for("isaaclab_rl.torchrl"))
