"""ovphysx's life cycle, and its deprecated tensor bindings, behind one adapter."""

import contextlib
import functools
import logging
import os
import warnings
from collections.abc import Iterator
from typing import Any

import ovphysx
import ovstage
import physx_usd_schemas
from ovphysx.types import TensorType
from pxr import Usd

from isogym.backends.physx.cfg import OvPhysxBackendCfg
from isogym.backends.physx.overflow import OverflowLog
from isogym.errors import UnavailableError
from isogym.sim import ClonePlan
from isogym.sim.native_output import native_output_to_log

_LOGGER = "isogym.engine.ovphysx"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning), native_output_to_log():
        yield


@functools.cache
def _process_settings() -> dict[str, Any]:
    """What ovphysx takes once for a whole process."""
    os.environ.setdefault("OMNICLIENT_HUB_MODE", "disabled")  # or it starts any program on PATH that is named `hub`
    folders = [*physx_usd_schemas.schema_paths(), ovphysx.newton_schema_root()]
    ovstage.population.register_usd_schemas(list(map(str, folders)))
    logging.getLogger(_LOGGER).addHandler(logging.NullHandler())
    logging.getLogger(_LOGGER).propagate = False
    return {}


class OvPhysxBackend:
    """One PhysX instance, `physx`, and the stage that it simulates."""

    def __init__(self, cfg: OvPhysxBackendCfg) -> None:
        self.overflows = OverflowLog()
        self._teardown = contextlib.ExitStack()
        on_gpu = cfg.device != "cpu"
        with _quietly():
            settings = _process_settings()
            if settings.setdefault("device", cfg.device) != cfg.device:
                raise UnavailableError(
                    f"ovphysx runs on one device in a process, and this one has used {settings['device']}. "
                    f"Start another process for {cfg.device}."
                )
            if not on_gpu and not ovphysx.PhysX.get_cpu_mode():
                ovphysx.PhysX.set_cpu_mode(True)
            if settings.setdefault("starter", self) is self:
                ovphysx.set_global_config(ovphysx.GlobalConfigKey.NUM_THREADS, cfg.num_threads)
                settings["starter"] = None
            overrides = {"/physics/suppressReadback": on_gpu, "/ovphysx/clone/useEnvIds": on_gpu}
            self.physx = ovphysx.PhysX(config=ovphysx.PhysXConfig(carbonite_overrides=overrides))
            self._teardown.callback(self.physx.destroy)
            if on_gpu:
                self.physx.set_config(ovphysx.ConfigKey.ACTIVE_CUDA_GPUS, cfg.device.partition(":")[2])
            ovphysx.enable_default_log_output(False)
            ovphysx.enable_python_logging(_LOGGER, min_severity=ovphysx.LogLevel.WARNING)
        logging.getLogger(_LOGGER).addHandler(self.overflows)
        self._teardown.callback(logging.getLogger(_LOGGER).removeHandler, self.overflows)

    def load(self, source: Usd.Stage) -> None:
        with _quietly():
            stage = ovstage.Stage(f"isogym_{id(self)}")
            self._teardown.callback(stage.destroy)
            text = source.Flatten().ExportToString()
            ovstage.population.open_usd_from_string(stage, text, ordinal=1, domains=ovstage.PopulationDomain.ALL)
            stage.advance_write_floor(ordinal=1).wait()
            self.physx.wait_task(self.physx.attach_ovstage(stage, read_ordinal=1))
            self._teardown.callback(lambda: self.physx.wait_task(self.physx.detach_ovstage()))

    def clone(self, plan: ClonePlan) -> None:
        if plan.num_envs > 1:
            paths = [plan.env_path(env) for env in range(1, plan.num_envs)]
            poses = [(*origin, 0.0, 0.0, 0.0, 1.0) for origin in plan.origins[1:].tolist()]
            with _quietly():
                self.physx.wait_task(self.physx.clone(plan.source, paths, poses))

    def warm_up(self) -> None:
        with _quietly():
            self.physx.warmup()

    def bind(self, paths: str | list[str], tensor: str, of: str = "ARTICULATION") -> Any:
        """The `TensorType.<of>_<tensor>` of the prims that match a pattern, or of a list of them in its order."""
        which = {"pattern" if isinstance(paths, str) else "prim_paths": paths}
        with _quietly():
            kind = TensorType[f"{of}_{tensor}"]
            binding = self.physx.create_tensor_binding(**which, tensor_type=kind, raise_if_empty=True)
        self._teardown.callback(binding.destroy)
        return binding

    def bind_contacts(self, patterns: list[str], partners: list[str]) -> Any:
        with _quietly():
            binding = self.physx.create_contact_binding(patterns, partners * len(patterns) or None, len(partners))
        self._teardown.callback(binding.destroy)
        return binding

    def close(self) -> None:
        with _quietly():
            self._teardown.close()


def is_on_gpu(binding: Any) -> bool:
    return binding.native_device.device_type.value == ovphysx.DLDeviceType.kDLCUDA
