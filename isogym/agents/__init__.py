"""Training and evaluating policies. What a name needs is imported when it is first used."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isogym.agents.evaluation import Evaluation, evaluate
    from isogym.agents.rsl_rl.captured_runner import CapturedRunner
    from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
    from isogym.agents.sb3 import Sb3VecEnvWrapper
    from isogym.agents.skrl.wrapper import SkrlVecEnvWrapper

__all__ = ["CapturedRunner", "Evaluation", "RslRlVecEnvWrapper", "Sb3VecEnvWrapper", "SkrlVecEnvWrapper", "evaluate"]

_MODULES = {
    "CapturedRunner": "rsl_rl.captured_runner",
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "RslRlVecEnvWrapper": "rsl_rl.wrapper",
    "Sb3VecEnvWrapper": "sb3",
    "SkrlVecEnvWrapper": "skrl.wrapper",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_MODULES[name]}:{name}")
