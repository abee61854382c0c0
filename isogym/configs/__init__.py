"""Configs as plain dataclasses, with presets and dotted overrides."""

from isogym.configs.base import MISSING, clone, configclass, replace, to_dict, validate
from isogym.configs.names import resolve_matching_names, resolve_matching_names_values
from isogym.configs.overrides import apply_overrides
from isogym.configs.presets import PresetCfg, preset, resolve_presets
from isogym.configs.typos import UnknownFieldWarning

__all__ = [
    "MISSING",
    "PresetCfg",
    "UnknownFieldWarning",
    "apply_overrides",
    "clone",
    "configclass",
    "preset",
    "replace",
    "resolve_matching_names",
    "resolve_matching_names_values",
    "resolve_presets",
    "to_dict",
    "validate",
]
