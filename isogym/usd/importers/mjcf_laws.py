"""Each of MJCF's actuators in the general form, which has one control, one gain and one bias."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from isogym.usd.account import Account
from isogym.usd.importers.mjcf_compiling import Compiled, word
from isogym.usd.mjc.actuators import LAWS

_ENUMS = {"gain": mujoco.mjtGain, "bias": mujoco.mjtBias, "dyn": mujoco.mjtDyn}
_INPUTS = mujoco.mjtCtrlInput
_PLAIN_SERVO = "it is left out, so the actuator is a plain servo."


@dataclass
class Law:
    """By "gain", "bias" and "dyn": its kinds, and ten parameters for each."""

    kinds: dict[str, str]
    parameters: dict[str, Any]
    suffix: str = ""
    """Of its name, if it is for a further control of one actuator."""


def _affine(gain: float, stiffness: float = 0.0, damping: float = 0.0, suffix: str = "") -> Law:
    kinds = {"gain": "fixed", "bias": "affine" if stiffness or damping else "none", "dyn": "none"}
    first, bias = np.eye(10)[0], np.array([0.0, -stiffness, -damping, *[0.0] * 7])
    return Law(kinds, {"gain": first * gain, "bias": bias, "dyn": first}, suffix)


def laws_of(source: Compiled, index: int, account: Account) -> list[Law]:
    """One for each of its controls, whose forces add up. Empty if it has no such form."""
    model, name = source.model, source.name("actuator", index)
    kinds = {part: word(enum, getattr(model, f"actuator_{part}type")[index]) for part, enum in _ENUMS.items()}
    parameters = {part: getattr(model, f"actuator_{part}prm")[index, :10] for part in kinds}
    if model.actuator_plugin[index] >= 0:
        return _of_plugin(source, model.actuator_plugin[index], name, account) if kinds["dyn"] == "none" else []
    if kinds["gain"] == "pid" and kinds["dyn"] in ("none", "pid"):
        return _of_pid(model, index, name, account)
    if kinds["gain"] == "dcmotor":
        resistance, constant, *rest = np.hstack([*parameters.values()])
        is_plain = model.actuator_ctrlspec[index] == _INPUTS.mjINPUT_VOLTAGE and not any(rest)
        return [_affine(constant / resistance, damping=constant**2 / resistance)] if is_plain else []
    return [Law(kinds, parameters)] if all(kind in LAWS[f"mjc:{part}Type"] for part, kind in kinds.items()) else []


def _of_pid(model: Any, index: int, name: str, account: Account) -> list[Law]:
    stiffness, damping = -model.actuator_biasprm[index, 1:3]
    gains = {"pos": stiffness, "vel": damping, "ff": 1.0}
    inputs = [
        each for each in gains if model.actuator_ctrlspec[index] & int(getattr(_INPUTS, f"mjINPUT_{each.upper()}"))
    ]
    for attribute, value in (("ki", model.actuator_gainprm[index, 0]), ("slewmax", model.actuator_dynprm[index, 1])):
        if value:
            account.add(f"pid/{attribute}", "reported", _PLAIN_SERVO, name)
    if len(inputs) > 1 and model.actuator_forcelimited[index]:
        account.add("pid/forcerange", "reported", "what its later controls add is not bounded.", name)
    further = [_affine(gains[each], suffix=f":{each}") for each in inputs[1:]]
    return [*(_affine(gains[each], stiffness, damping) for each in inputs[:1]), *further]


def _of_plugin(source: Compiled, plugin: int, name: str, account: Account) -> list[Law]:
    if not any(root.find(".//*[@plugin='mujoco.pid']") is not None for root in source.documents.values()):
        return []
    texts = np.array(source.model.plugin_attr, np.uint8)[source.model.plugin_attradr[plugin] :].tobytes().split(b"\0")
    stiffness, integral, damping, _, slew = (float(text or 0) for text in texts[:5])
    for key, value in (("ki", integral), ("slewmax", slew)):
        if value:
            account.add(f"config/{key}", "reported", _PLAIN_SERVO, name)
    return [_affine(stiffness, stiffness, damping)]
