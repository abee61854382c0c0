"""The core's cfg classes for rsl_rl, with the methods of Isaac Lab's `configclass`."""

from typing import Any

from isogym.isaaclab.utils.configclass import MISSING, configclass
from isogym.tasks import rsl_rl_runner_cfg as core
from isogym.tasks.rsl_rl_settings import current_settings

__all__ = [
    "RslRlBaseRunnerCfg",
    "RslRlCNNModelCfg",
    "RslRlDistillationAlgorithmCfg",
    "RslRlDistillationRunnerCfg",
    "RslRlDistillationStudentTeacherCfg",
    "RslRlDistillationStudentTeacherRecurrentCfg",
    "RslRlMLPModelCfg",
    "RslRlOnPolicyRunnerCfg",
    "RslRlPpoActorCriticCfg",
    "RslRlPpoActorCriticRecurrentCfg",
    "RslRlPpoAlgorithmCfg",
    "RslRlRNNModelCfg",
    "RslRlRndCfg",
    "RslRlSymmetryCfg",
    "handle_deprecated_rsl_rl_cfg",
    "is_missing",
]


def _of(original: type, *bases: type) -> Any:
    members = {"__module__": __name__, "__doc__": original.__doc__}
    return configclass(type(original.__name__, (original, *bases), members))


RslRlMLPModelCfg = _of(core.RslRlMLPModelCfg)
RslRlRNNModelCfg = _of(core.RslRlRNNModelCfg, RslRlMLPModelCfg)
RslRlCNNModelCfg = _of(core.RslRlCNNModelCfg, RslRlMLPModelCfg)
RslRlPpoActorCriticCfg = _of(core.RslRlPpoActorCriticCfg)
RslRlPpoActorCriticRecurrentCfg = _of(core.RslRlPpoActorCriticRecurrentCfg, RslRlPpoActorCriticCfg)
RslRlDistillationStudentTeacherCfg = _of(core.RslRlDistillationStudentTeacherCfg)
RslRlDistillationStudentTeacherRecurrentCfg = _of(
    core.RslRlDistillationStudentTeacherRecurrentCfg, RslRlDistillationStudentTeacherCfg
)
RslRlRndCfg = _of(core.RslRlRndCfg)
RslRlSymmetryCfg = _of(core.RslRlSymmetryCfg)
RslRlPpoAlgorithmCfg = _of(core.RslRlPpoAlgorithmCfg)
RslRlDistillationAlgorithmCfg = _of(core.RslRlDistillationAlgorithmCfg)
RslRlBaseRunnerCfg = _of(core.RslRlBaseRunnerCfg)
RslRlOnPolicyRunnerCfg = _of(core.RslRlOnPolicyRunnerCfg, RslRlBaseRunnerCfg)
RslRlDistillationRunnerCfg = _of(core.RslRlDistillationRunnerCfg, RslRlBaseRunnerCfg)


def is_missing(value: Any) -> bool:
    return isinstance(value, type(MISSING))


def handle_deprecated_rsl_rl_cfg(agent_cfg: Any, installed_version: str | None = None) -> Any:
    """Turn a `policy` into two models, and each model's noise into its `distribution_cfg`, in place."""
    settings = current_settings(agent_cfg)
    for role in ("actor", "critic", "student", "teacher"):
        if role not in settings:
            continue
        values = settings[role]
        noise = values.pop("distribution_cfg", None)
        if is_missing(model := getattr(agent_cfg, role, MISSING)):
            model = (RslRlRNNModelCfg if "rnn_type" in values else RslRlMLPModelCfg)(**values)
            setattr(agent_cfg, role, model)
        if noise and model.distribution_cfg is None:
            model.distribution_cfg = getattr(RslRlMLPModelCfg, f"{noise['class_name']}Cfg")(**noise)
    agent_cfg.policy = agent_cfg.empirical_normalization = MISSING
    return agent_cfg
