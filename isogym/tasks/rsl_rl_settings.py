"""A runner's settings in the layout of any rsl_rl since 2.2, turned into those of the installed one."""

import logging
from collections.abc import Collection
from typing import Any

from isogym.configs import MISSING
from isogym.configs.base import children, is_cfg
from isogym.errors import ConfigError, UnsupportedError

logger = logging.getLogger("isogym")

_ROLES = {
    "ActorCritic": ("actor", "critic"),
    "ActorCriticRecurrent": ("actor", "critic"),
    "StudentTeacher": ("student", "teacher"),
    "StudentTeacherRecurrent": ("student", "teacher"),
}
_MODELS = ("actor", "critic", "student", "teacher")
_NOISE = ("init_noise_std", "noise_std_type", "state_dependent_std")
_RNN = {"rnn_type": "lstm", "rnn_hidden_dim": 256, "rnn_num_layers": 1}
_MAY_BE_UNSET = {
    *_MODELS,
    *(f"{role}_obs_normalization" for role in _MODELS),
    *("policy", "obs_groups", "empirical_normalization", "stochastic", "init_noise_std", "experiment_name"),
}
_NEEDED = {"num_steps_per_env", "save_interval", "algorithm", "hidden_dims", "activation", "init_std"}


def given_settings(cfg: Any, path: str = "agent") -> dict[str, Any]:
    """A cfg or dict as fresh nested dicts, without its unset fields. Isaac Lab's `to_dict` writes those as `{}`."""
    settings = {}
    for name, value in children(cfg).items():
        is_empty = isinstance(value, dict) and not value
        if isinstance(value, type(MISSING)) or (is_empty and name in _MAY_BE_UNSET | _NEEDED):
            if name not in _MAY_BE_UNSET:
                raise ConfigError(f"{path}.{name} needs a value.")
        elif is_cfg(value) or isinstance(value, dict):
            settings[name] = given_settings(value, f"{path}.{name}")
        else:
            settings[name] = value
    return settings


def current_settings(cfg: Any, groups: Collection[str] = ("policy",)) -> dict[str, Any]:
    """What rsl_rl's runners take now. `groups` names the env's observation groups."""
    settings = given_settings(cfg)
    normalizes = bool(settings.pop("empirical_normalization", False))
    if policy := settings.pop("policy", None):
        settings = _models_of(policy, normalizes) | settings
    elif normalizes:
        logger.warning("empirical_normalization goes with `policy`, so it is unused. Set each obs_normalization.")
    roles = [role for role in _MODELS if role in settings]
    if "algorithm" not in settings or len(roles) < 2:
        raise ConfigError("The agent's cfg needs an `algorithm`, and either a `policy` or an `actor` and a `critic`.")
    for role in roles:
        _move_noise(settings[role])
    if policy and roles == ["student", "teacher"]:
        settings["algorithm"].setdefault("class_name", "Distillation")
    settings["algorithm"].setdefault("class_name", "PPO")
    settings["obs_groups"] = _observation_sets(settings.get("obs_groups", {}), roles, groups)
    return settings


def _models_of(policy: dict[str, Any], normalizes: bool) -> dict[str, Any]:
    """Before 4.0, one `policy` described both networks."""
    kind = policy.pop("class_name", "ActorCritic")
    if kind not in _ROLES:
        raise UnsupportedError(
            f"The policy class {kind!r} is written for rsl_rl 3 or older. Write it as a subclass of "
            "rsl_rl.models.MLPModel, and name it in the `class_name` of the cfg's `actor` and `critic`."
        )
    acting, other = _ROLES[kind]
    if "rnn_hidden_size" in policy:
        policy.setdefault("rnn_hidden_dim", policy.pop("rnn_hidden_size"))
    recurrent = {name: policy.pop(name, default) for name, default in _RNN.items()} if "Recurrent" in kind else {}
    other_remembers = other == "critic" or policy.pop("teacher_recurrent", False)
    noise = {"init_noise_std": 1.0 if acting == "actor" else 0.1}
    noise |= {name: policy.pop(name) for name in _NOISE if name in policy}
    activation, models = policy.pop("activation", "elu"), {}
    for role, rnn in ((acting, recurrent), (other, recurrent if other_remembers else {})):
        own = policy.pop(f"{role}_obs_normalization", None)
        models[role] = {
            "class_name": "RNNModel" if rnn else "MLPModel",
            "hidden_dims": policy.pop(f"{role}_hidden_dims", [256, 256, 256]),
            "activation": activation,
            "obs_normalization": normalizes if own is None else own,
            **rnn,
            **({} if role == "critic" else {"stochastic": True, **noise}),
        }
    if policy:
        logger.warning("rsl_rl's %s has no use for: %s.", kind, ", ".join(policy))
    return models


def _move_noise(model: dict[str, Any]) -> None:
    """Before 5.0, a model had no `distribution_cfg`."""
    deviation, scale, is_state_dependent = (model.pop(name, None) for name in _NOISE)
    if model.pop("stochastic", False) and model.get("distribution_cfg") is None:
        model["distribution_cfg"] = {
            "class_name": "Heteroscedastic" * bool(is_state_dependent) + "GaussianDistribution",
            "init_std": 1.0 if deviation is None else deviation,
            "std_type": scale or "scalar",
        }


def _observation_sets(sets: dict[str, Any], roles: list[str], groups: Collection[str]) -> dict[str, list[str]]:
    """A role without a set reads the group of its own name, or else what the policy reads."""
    acting = sets.pop("policy", None)
    for role in roles:
        default = acting if acting and role in ("actor", "student") else [role] if role in groups else acting
        sets.setdefault(role, default or ["policy"])
    return {name: list(members) for name, members in sets.items()}
