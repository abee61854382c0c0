"""Keeping the last steps, to save those that led to a divergence."""

import dataclasses
import logging
import tempfile
from collections import deque
from pathlib import Path

import torch

from isogym.envs.snapshots.state import EnvState
from isogym.errors import ConfigError

MOST_FILES = 16


class DivergenceRecorder:
    def __init__(self, folder: str, steps: int) -> None:
        self._folder, self._states, self._saved = Path(folder), deque[EnvState](maxlen=steps), 0
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"Cannot make the divergence_dir {folder}: {error.strerror}.") from None

    def before_step(self, state: EnvState, actions: torch.Tensor) -> None:
        self._states.append(dataclasses.replace(state, arrays=state.arrays | {"next_actions": actions.clone()}))

    def after_step(self, diverged: torch.Tensor) -> None:
        for env in diverged.nonzero()[: MOST_FILES - self._saved, 0].tolist():
            rows = [state[env].arrays for state in self._states]
            arrays = {name: torch.cat([each[name] for each in rows]) for name in rows[0] if name in rows[-1]}
            # Other runs and ranks may share the folder.
            with tempfile.NamedTemporaryFile(
                prefix=f"env_{env}_", suffix=".npz", dir=self._folder, delete=False
            ) as file:
                path = file.name
            dataclasses.replace(self._states[0], arrays=arrays).save(path)
            logging.getLogger("isogym").warning("Env %d diverged. Its last %d steps are in %s", env, len(rows), path)
            self._saved += 1

    def forget(self) -> None:
        """The steps so far do not lead to the present state."""
        self._states.clear()
