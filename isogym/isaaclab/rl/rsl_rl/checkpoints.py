"""Checkpoints of rsl_rl 2 and 3, which hold one model, to and from those of later versions, which hold two."""

import re
from typing import Any

import torch

from isogym.isaaclab.rl.rsl_rl.old_ppo import SAMPLES_TO_NORMALIZE

_NORMALIZERS = ("obs_norm_state_dict", "privileged_obs_norm_state_dict")
_NOISE = {"std": "distribution.std_param", "log_std": "distribution.log_std_param"}


def _new_name(old: str, roles: tuple[str, ...]) -> tuple[str, str]:
    """The model that an old key belongs to, and its key there."""
    if old in _NOISE:
        return roles[0], _NOISE[old]
    for role in roles:
        for before, now in ((role, "mlp"), (f"{role}_obs_normalizer", "obs_normalizer"), (f"memory_{role[0]}", "rnn")):
            if match := re.fullmatch(rf"{before}(\..+)", old):
                return role, now + match[1]
    return roles[0], old


def as_current(saved: dict[str, Any], models: dict[str, Any], optimizer: Any) -> dict[str, Any]:
    """What the algorithm that has these models, by role, can load."""
    saved = dict(saved)
    if "model_state_dict" in saved and not {"actor_state_dict", "student_state_dict"} & saved.keys():
        saved |= _split(saved, models, optimizer)
    for role in ("actor", "student", "teacher"):
        if state := saved.get(f"{role}_state_dict"):  # rsl_rl 4 keeps the noise in the model itself
            saved[f"{role}_state_dict"] = {_NOISE.get(key, key): value for key, value in state.items()}
    if "teacher" in models:  # only its mean actions are used, so its noise need not fit
        key = "teacher_state_dict" if "teacher_state_dict" in saved else "actor_state_dict"
        noise = {name: each for name, each in models["teacher"].state_dict().items() if name in _NOISE.values()}
        saved[key] = {name: each for name, each in saved[key].items() if name not in _NOISE.values()} | noise
    return saved


def _split(saved: dict[str, Any], models: dict[str, Any], optimizer: Any) -> dict[str, Any]:
    old = saved["model_state_dict"]
    roles = ("student", "teacher") if any(key.startswith("student.") for key in old) else ("actor", "critic")
    names = {key: _new_name(key, roles) for key in old}
    states: dict[str, dict[str, Any]] = {role: {} for role in roles}
    for key, (role, name) in names.items():
        states[role][name] = old[key]
    others = saved.get(_NORMALIZERS[1], saved.get("critic_obs_norm_state_dict"))
    for role, statistics in zip(roles, (saved.get(_NORMALIZERS[0]), others), strict=True):
        if statistics:
            statistics = {"count": torch.tensor(SAMPLES_TO_NORMALIZE), **statistics}
            states[role] |= {f"obs_normalizer.{key}": value for key, value in statistics.items()}
    result = {f"{role}_state_dict": state for role, state in states.items()}
    if "optimizer_state_dict" in saved and roles == tuple(models):
        order = [each for each in names.values() if not each[1].startswith("obs_normalizer.")]
        result["optimizer_state_dict"] = _reordered(saved["optimizer_state_dict"], order, models, optimizer)
    return result


def _reordered(old: dict[str, Any], order: list[tuple[str, str]], models: dict[str, Any], optimizer: Any) -> Any:
    """An optimiser's state goes by each parameter's position, which has changed."""
    names = {each: (role, name) for role, model in models.items() for name, each in model.named_parameters()}
    moments = {name: old["state"][index] for index, name in enumerate(order) if index in old["state"]}
    wanted = [names[each] for each in optimizer.param_groups[0]["params"]]
    return {
        "state": {index: moments[name] for index, name in enumerate(wanted) if name in moments},
        "param_groups": [old["param_groups"][0] | {"params": list(range(len(wanted)))}],
    }


def old_entries(policy: Any, roles: list[str], normalizes_outside: bool) -> dict[str, Any]:
    """What a project's tools read in a checkpoint. rsl_rl 2 keeps its normalisers beside the model."""
    state = policy.state_dict()
    if not normalizes_outside:
        return {"model_state_dict": state}
    normalizers = (getattr(policy, f"{role}_obs_normalizer").state_dict() for role in roles)
    inside = {key: value for key, value in state.items() if "_obs_normalizer." not in key}
    return {"model_state_dict": inside, **dict(zip(_NORMALIZERS, normalizers, strict=True))}
