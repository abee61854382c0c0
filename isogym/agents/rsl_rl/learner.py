"""Training with rsl_rl, and reading its policies."""

import contextlib
import functools
import io
import logging
import math
from typing import Any

import torch
from rsl_rl.utils import resolve_class
from tensordict import TensorDict

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.learner import Learner, Report, require_samples, tensor_cores
from isogym.agents.rsl_rl.captured_runner import CapturedRunner, FusedRunner
from isogym.agents.rsl_rl.runners import StockDistillationRunner, StockRunner
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.configs import to_dict
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.tasks.rsl_rl_cfg import MlpCfg, RslRlDistillationCfg, RslRlPpoCfg

logger = logging.getLogger("isogym")


class LibraryLearner(Learner):
    def __init__(
        self,
        env: DirectRLEnv,
        cfg: RslRlPpoCfg | RslRlDistillationCfg,
        source: Checkpoint | None = None,
        resume: bool = False,
    ) -> None:
        wrapped, self._extra_state = RslRlVecEnvWrapper(env, cfg.clip_actions), dict[str, Any]()
        groups = list(wrapped.get_observations().keys())
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its networks
            if isinstance(cfg, RslRlPpoCfg):
                self.runner, models = self._ppo_runner(wrapped, cfg, groups), ["actor", "critic"]
            else:
                self.runner, models = self._distillation_runner(wrapped, cfg, groups, source), ["teacher"]
        if source is not None:
            state = source.state
            if models == ["teacher"] and "student_state_dict" in state:
                models.append("student")
            with source.fitting(env):
                self.runner.alg.load(state, dict.fromkeys(models + ["optimizer"] * resume, True), strict=True)
            self.runner.current_learning_iteration = state["iter"] if resume else None
        if isinstance(self.runner, CapturedRunner) and env.device != "cpu":
            with tensor_cores(env.device):
                self.runner.record()

    def _ppo_runner(self, env: RslRlVecEnvWrapper, cfg: RslRlPpoCfg, groups: list[str]) -> StockRunner:
        require_samples(
            cfg.algorithm.num_mini_batches, env.num_envs * (1 if cfg.is_recurrent else cfg.num_steps_per_env)
        )
        for role, group in (("actor", "policy"), ("critic", "critic" if "critic" in groups else "policy")):
            shape = tuple(env.get_observations()[group].shape[1:])
            if len(shape) != (3 if getattr(cfg, role).cnn_channels else 1):
                raise ConfigError(
                    f"The {role} sees {shape}. Give agent.{role}.cnn_channels for an image, and only then."
                )
        settings = functools.partial(cfg.runner_dict, "critic" in groups)  # a runner edits what it is given
        if not cfg.is_captured_on(env.device):
            if cfg.runner == "fused":
                logger.warning("The fused runner takes neither recurrent models nor a mirror loss.")
            self.description = "rsl_rl's PPO, the stock runner"
            return StockRunner(env, settings(), None, env.device)
        runner: CapturedRunner | None = None
        if cfg.runner == "fused" and env.device != "cpu":
            try:
                runner, self.description = FusedRunner(env, settings()), "rsl_rl's PPO, the fused runner"
            except UnsupportedError as error:
                logger.warning("%s", error)
        if runner is None:
            self.description = "rsl_rl's PPO, the captured runner" + ", without graphs" * (env.device == "cpu")
            runner = CapturedRunner(env, settings())
        runner.is_reported = lambda done: not ((done + 1) % cfg.log_interval and (done + 1) % cfg.save_interval)
        return runner

    def _distillation_runner(
        self, env: RslRlVecEnvWrapper, cfg: RslRlDistillationCfg, groups: list[str], source: Checkpoint | None
    ) -> StockRunner:
        if source is None:
            raise ConfigError("Distillation needs a teacher. Name its run or checkpoint with --checkpoint.")
        group = cfg.teacher_group or ("teacher" if "teacher" in groups else "policy")
        if group not in groups:
            raise unknown_name("teacher_group", group, groups)
        teacher = MlpCfg(**source.state.get("teacher_cfg") or source.infos["agent"]["actor"])
        self._extra_state["teacher_cfg"] = to_dict(teacher)
        self.description = "rsl_rl's distillation, the stock runner"
        return StockDistillationRunner(env, cfg.runner_dict(teacher, group), None, env.device)

    def learn(self, iterations: int, report: Report) -> None:
        reported = -1 if self.runner.current_learning_iteration is None else self.runner.current_learning_iteration

        def after_iteration(_: object, iteration: int, losses: dict[str, float], statistics: dict[str, float]) -> None:
            nonlocal reported
            for _ in range(reported + 1, iteration):
                report({})
            reported = iteration
            report(statistics | {f"Loss/{name}": value for name, value in losses.items()})

        self.runner.iteration_callbacks[:] = [after_iteration]
        self.runner.learn(iterations)

    def state(self) -> dict[str, Any]:
        return self.runner.alg.save() | {"iter": self.runner.current_learning_iteration} | self._extra_state

    @staticmethod
    def actors(checkpoint: Checkpoint, env: DirectRLEnv) -> dict[str, Actor]:
        agent = checkpoint.infos["agent"]
        role = "student" if "student" in agent else "actor"
        model_type, settings = resolve_class(MlpCfg(**agent[role]).model_dict(agent["init_std"]))
        example = TensorDict(policy=torch.zeros(1, *env.single_observation_space["policy"].shape), batch_size=[1])  # type: ignore[index]
        model = model_type(example, {role: ["policy"]}, role, math.prod(env.action_shape[1:]), **settings)
        model.load_state_dict(checkpoint.state[f"{role}_state_dict"])
        rnn = model.rnn.rnn if model.is_recurrent else None
        head = model.mlp
        if hasattr(model, "cnns"):
            head = torch.nn.Sequential(torch.nn.Unflatten(1, example["policy"].shape[1:]), model.cnns["policy"], head)
        return {"policy": Actor(model.obs_normalizer, head, agent["clip_actions"], rnn)}
