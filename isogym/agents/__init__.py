"""Training and evaluating policies."""

from isogym.agents.evaluation import Evaluation, evaluate
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper

__all__ = ["Evaluation", "RslRlVecEnvWrapper", "evaluate"]
