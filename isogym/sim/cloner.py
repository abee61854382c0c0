"""The clone plan: how one prototype env becomes many."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from isogym.errors import ConfigError

ENVS_PATH = "/World/envs"
PROTOTYPE_PATH = f"{ENVS_PATH}/env_0"
_ENV_PATTERNS = ("{ENV_REGEX_NS}", f"{ENVS_PATH}/env_.*")


def prototype_path(prim_path: str) -> str:
    """A path that stands for every env, as the path in the prototype."""
    for pattern in _ENV_PATTERNS:
        prim_path = prim_path.replace(pattern, PROTOTYPE_PATH)
    return prim_path


def require_in_each_env(prim_path: str) -> None:
    if not prim_path.startswith(f"{PROTOTYPE_PATH}/"):
        raise ConfigError(f"Start the prim path {prim_path!r} with {{ENV_REGEX_NS}}/, so each env has one.")


def name_in_env(prim_path: str) -> str:
    return prim_path.removeprefix(PROTOTYPE_PATH).lstrip("/")


@dataclass(frozen=True)
class ClonePlan:
    """Where the envs lie. The stage holds only the one at the path `source`, and the engine makes the others."""

    origins: np.ndarray
    """`[N, 3]`: each env's origin in the world, m."""
    source: str = PROTOTYPE_PATH

    @classmethod
    def grid(cls, num_envs: int, spacing: float) -> "ClonePlan":
        """A square grid about the world's origin, with `spacing` metres between neighbours."""
        rows, columns = np.divmod(np.arange(num_envs), math.ceil(math.sqrt(num_envs)))
        cells = np.stack([rows - rows.max() / 2, columns - columns.max() / 2, np.zeros(num_envs)], axis=1)
        return cls((spacing * cells).astype(np.float32))

    @property
    def num_envs(self) -> int:
        """The number of envs, `N`."""
        return len(self.origins)

    def env_path(self, env: int) -> str:
        """The prim path that stands for one env."""
        return f"{ENVS_PATH}/env_{env}"


class CloneContext(Protocol):
    """An engine's way of making all the envs from the one on the stage."""

    def replicate(self, plan: ClonePlan) -> None:
        """Makes a copy of the plan's source in the engine for each env."""


def usd_replicate(stage: Usd.Stage, plan: ClonePlan) -> Usd.Stage:
    """A copy of the stage with every env written out at its origin, for tools that read only USD."""
    layer = stage.Flatten()
    with Sdf.ChangeBlock():
        for env in range(1, plan.num_envs):
            Sdf.CopySpec(layer, plan.source, layer, plan.env_path(env))
    replicated = Usd.Stage.Open(layer)
    for env, origin in enumerate(plan.origins.tolist()):
        UsdGeom.Xformable(replicated.GetPrimAtPath(plan.env_path(env))).AddTranslateOp().Set(Gf.Vec3d(*origin))
    return replicated
