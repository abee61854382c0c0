"""Which backends work on which devices here."""

from dataclasses import dataclass

import torch

from isogym.errors import UnavailableError
from isogym.measure.gpus import CudaSetup
from isogym.measure.processes import describe_failure, in_new_process
from isogym.sim import physics_cfg
from isogym.tasks.launch import Launch


@dataclass(frozen=True)
class Health:
    """How one backend fared on one device."""

    physics: str
    device: str
    status: str
    """"ok", "failed", "unavailable", or "installed" where it was not run."""
    advice: str = ""
    """Why it failed or is unavailable, and how to get it."""


def devices() -> dict[str, str]:
    """The name of each device, such as "cuda:0", with a description."""
    # torch counts the GPUs of a driver that is too old for it, but cannot ask for their names.
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return {"cpu": "the CPU"} | {f"cuda:{index}": torch.cuda.get_device_name(index) for index in range(count)}


def cuda_advice() -> str | None:
    """What keeps isogym off a GPU here or slows it there, a line for each cause. None if nothing does."""
    return "\n".join(CudaSetup.find().advice()) or None


def check_backend(name: str, device: str, run: bool) -> Health:
    """Whether a backend is installed and, with `run`, whether it pushes a cart as it should, in a new process."""
    try:
        cfg = physics_cfg(name).resolve(needs_kit=False)
        cfg.require_available()
        if obstacle := cfg.licence_obstacle():
            raise UnavailableError(obstacle)
        if run:
            in_new_process(_push_a_cart, name, device)
    except Exception as error:
        return Health(name, device, *describe_failure(error))
    return Health(name, device, "ok" if run else "installed")


def _push_a_cart(name: str, device: str) -> None:
    with Launch("Cartpole-Direct-v0", name, num_envs=8, device=device, seed=0).make_env() as env:
        before = env.reset()[0]["policy"][:, 2]
        gained = env.step(torch.ones_like(env.actions))[0]["policy"][:, 2] - before
        if not ((gained > 0.5) & (gained < 2)).all():
            raise RuntimeError(f"A pushed cart gained {gained.tolist()} m/s, where about 1.2 is right.")
