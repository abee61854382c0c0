"""Training and playing with rsl_rl."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from isogym.errors import ConfigError
from isogym.isaaclab.rl.rsl_rl import RslRlVecEnvWrapper, create_rsl_rl_runner
from isogym.isaaclab.rl.rsl_rl.cfg import is_missing
from isogym.isaaclab.rl.verbs.runs import find_checkpoint
from isogym.isaaclab.rl.verbs.session import Session

_FIELDS = {"log_project_name": ("wandb_project", "neptune_project")} | {
    name: (name,) for name in ("seed", "max_iterations", "experiment_name", "run_name", "logger")
}


class Trainer:
    library, takes_one_agent = "rsl_rl", True

    def __init__(self, session: Session, play: bool) -> None:
        self._session, self.agent = session, session.flags.agent or "rsl_rl_cfg_entry_point"
        session.load(self.agent, play)
        self._cfg = cfg = session.agent_cfg
        for flag, fields in _FIELDS.items():
            for field in fields if (value := getattr(session.flags, flag, None)) is not None else ():
                setattr(cfg, field, value)
        if is_missing(cfg.experiment_name) or not cfg.experiment_name:
            cfg.experiment_name = session.spec.id.lower().replace("-", "_").removesuffix("_play")
        self.root, self.run_name, self.seed = Path("logs", "rsl_rl", cfg.experiment_name), cfg.run_name, cfg.seed

    def checkpoint(self) -> Path:
        given, cfg = self._session.flags.checkpoint, self._cfg
        return find_checkpoint(given, self.root, self._session.spec.id, cfg.load_checkpoint, cfg.load_run)

    def _runner(self, env: Any, folder: Path | None = None) -> Any:
        self._cfg.device = env.unwrapped.device
        wrapped = RslRlVecEnvWrapper(env, self._cfg.clip_actions)
        return create_rsl_rl_runner(wrapped, self._cfg, str(folder) if folder else None)

    def train(self, env: Any, folder: Path, source: Path | None) -> None:
        if self._cfg.algorithm.class_name == "Distillation" and not source:
            raise ConfigError("Distillation needs a teacher. Name its checkpoint in --checkpoint.")
        runner = self._runner(env, folder)
        if source:
            runner.load(str(source), load_optimizer=self._session.flags.resume_optimizer_state)
        runner.learn(self._cfg.max_iterations, self._cfg.init_at_random_ep_len)

    def player(self, env: Any, path: Path, exports: Path | None = None) -> Callable[[], None]:
        """Resets the env. Each call of the result takes one step."""
        runner = self._runner(env)
        runner.load(str(path), load_optimizer=False)
        if exports:
            runner.export_policy_to_jit(str(exports))
            runner.export_policy_to_onnx(str(exports))
        policy, steps = runner.get_inference_policy(), runner.trainer.env
        observations = steps.get_observations()

        def step() -> None:
            nonlocal observations
            observations, _, dones, _ = steps.step(policy(observations))
            policy.reset(dones)

        return step
