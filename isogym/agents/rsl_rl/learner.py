"""Training with rsl_rl, and reading its policies."""

import contextlib
import functools
import io
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from rsl_rl.utils import resolve_class
from tensordict import TensorDict

from isogym.agents.actor import Actor, PixelActor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.learner import Learner, Report, require_samples, tensor_cores
from isogym.agents.rsl_rl.captured_runner import CapturedRunner, FusedRunner
from isogym.agents.rsl_rl.pixels.student import PixelStudent
from isogym.agents.rsl_rl.runners import StockDistillationRunner, StockRunner
from isogym.agents.rsl_rl.tuning import draw_weights, keep_critic_learning, scale_rewards, set_rate_factor, set_values
from isogym.agents.rsl_rl.wrapper import RslRlVecEnvWrapper
from isogym.agents.symmetry import with_mirror_images
from isogym.configs import clone, to_dict
from isogym.envs import DirectRLEnv
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.tasks.rsl_rl_cfg import MlpCfg, RslRlDistillationCfg, RslRlPpoCfg, RslRlSacCfg, SymmetryCfg
from isogym.tasks.rsl_rl_pixels_cfg import RslRlPixelDistillationCfg

logger = logging.getLogger("isogym")


Cfg = RslRlPpoCfg | RslRlDistillationCfg | RslRlSacCfg


class LibraryLearner(Learner):
    def __init__(self, env: DirectRLEnv, cfg: Cfg, source: Checkpoint | None = None, resume: bool = False) -> None:
        wrapped, self._extra_state = RslRlVecEnvWrapper(env, cfg.clip_actions), dict[str, Any]()
        self._cfg, groups, models = cfg, list(wrapped.get_observations().keys()), ["actor", "critic"]
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its networks
            if isinstance(cfg, RslRlPpoCfg):
                self.runner = self._ppo_runner(wrapped, cfg, groups)
            elif isinstance(cfg, RslRlSacCfg):
                self.runner = self._sac_runner(wrapped, cfg, groups)
            else:
                self.runner, models = self._distillation_runner(wrapped, cfg, groups, source), ["teacher"]
        if source is not None:
            state = source.state
            if models == ["teacher"] and "student_state_dict" in state:
                models.append("student")
            with source.fitting(env):
                parts = dict.fromkeys(models + ["optimizer", "iteration"] * resume, True)
                self.runner.alg.load(state, parts, strict=True)
            self.runner.current_learning_iteration = state["iter"] if resume else None
        if isinstance(cfg, RslRlPpoCfg):
            self.runner.alg.optimizer.param_groups[0]["betas"] = tuple(cfg.adam_betas)
        self.takes_turns = isinstance(self.runner, CapturedRunner)
        self._enter_next_stage()
        if isinstance(self.runner, CapturedRunner) and env.device != "cpu":
            with tensor_cores(env.device):
                self.runner.record()

    def _ppo_runner(self, env: RslRlVecEnvWrapper, cfg: RslRlPpoCfg, groups: list[str]) -> StockRunner:
        require_samples(
            cfg.algorithm.num_mini_batches, env.num_envs * (1 if cfg.is_recurrent else cfg.num_steps_per_env)
        )
        _require_fitting_models(env, cfg, groups)
        cfg = _with_checked_symmetry(env, cfg)
        runner = self._fastest_runner(env, cfg, functools.partial(cfg.runner_dict, "critic" in groups), "PPO")
        if isinstance(runner, CapturedRunner):
            runner.is_reported = functools.partial(_is_reported, cfg)
        if cfg.init_gain is not None:
            draw_weights(runner.alg, cfg.init_gain)
        set_rate_factor(runner.alg, cfg.rate_factor)
        if cfg.reward_scale != 1:
            scale_rewards(runner.alg, cfg.reward_scale)
        if cfg.least_critic_rate:
            keep_critic_learning(runner.alg, cfg.least_critic_rate)
        return runner

    def _fastest_runner(
        self, env: RslRlVecEnvWrapper, cfg: RslRlPpoCfg | RslRlDistillationCfg, settings: Callable[[], Any], name: str
    ) -> Any:
        """`settings` makes them afresh, as a runner edits what it is given."""
        kinds: dict[str, Any] = {}
        if cfg.runner == "fused" and env.device != "cpu":
            kinds["fused"] = FusedRunner
        if cfg.is_captured_on(env.device):
            kinds["captured"] = CapturedRunner
        for kind, runner_type in kinds.items():
            self.description = f"rsl_rl's {name}, the {kind} runner" + ", without graphs" * (env.device == "cpu")
            try:
                return runner_type(env, settings())
            except UnsupportedError as error:
                logger.warning("%s", error)
        self.description = f"rsl_rl's {name}, the stock runner"
        return (StockRunner if name == "PPO" else StockDistillationRunner)(env, settings(), None, env.device)

    def _sac_runner(self, env: RslRlVecEnvWrapper, cfg: RslRlSacCfg, groups: list[str]) -> StockRunner:
        _require_fitting_models(env, cfg, groups)
        if not env.cfg.compute_final_obs:
            raise ConfigError("SAC learns from each episode's last observation. Set env.compute_final_obs=true.")
        settings = cfg.runner_dict("critic" in groups, env.device)
        self.description = "rsl_rl's SAC" + ", captured" * settings["algorithm"]["use_cuda_graph"]
        return StockRunner(env, settings, None, env.device)

    def _distillation_runner(
        self, env: RslRlVecEnvWrapper, cfg: RslRlDistillationCfg, groups: list[str], source: Checkpoint | None
    ) -> StockRunner:
        if source is None:
            raise ConfigError(
                "Distillation needs a teacher, a policy that was trained on state. Name its run with --checkpoint."
            )
        if source.launch.algorithm == "sac":
            raise ConfigError(f"A teacher is trained with PPO or by distillation, and {source.path} was with SAC.")
        group = cfg.teacher_group or ("teacher" if "teacher" in groups else "policy")
        if group not in groups:
            raise unknown_name("teacher_group", group, groups)
        teacher = MlpCfg(**source.state.get("teacher_cfg") or source.infos["agent"]["actor"])
        self._extra_state["teacher_cfg"] = to_dict(teacher)
        if isinstance(cfg, RslRlPixelDistillationCfg):  # no other runner could take its place
            self.description = "distillation from pixels, the captured runner" + ", without graphs" * (
                env.device == "cpu"
            )
            runner = CapturedRunner(env, cfg.runner_dict(teacher, group))
            runner.alg.require_bytes(env.get_observations())
            return runner
        return self._fastest_runner(env, cfg, functools.partial(cfg.runner_dict, teacher, group), "distillation")

    def _enter_next_stage(self) -> None:
        cfg, last = self._cfg, self.runner.current_learning_iteration
        iteration = 0 if last is None else last + 1
        if isinstance(cfg, RslRlPpoCfg):
            set_values(self.runner.alg, cfg.values_at(iteration))
        elif isinstance(cfg, RslRlPixelDistillationCfg):
            self.runner.alg.learning_rate = cfg.rate_at(iteration)
            self.runner.alg.hand_to_teacher(cfg.teachers_share_at(iteration))

    def learn(self, iterations: int, report: Report) -> None:
        for _ in self.turns(iterations, report):
            pass

    def turns(self, iterations: int, report: Report) -> Iterator[None]:
        reported = -1 if self.runner.current_learning_iteration is None else self.runner.current_learning_iteration

        def after_iteration(_: object, iteration: int, losses: dict[str, float], statistics: dict[str, float]) -> None:
            nonlocal reported
            for _ in range(reported + 1, iteration):
                report({})
            reported = iteration
            self._enter_next_stage()
            report(statistics | {f"Loss/{name}": value for name, value in losses.items()})

        self.runner.iteration_callbacks[:] = [after_iteration]
        if isinstance(self.runner, CapturedRunner):
            yield from self.runner.turns(iterations)
        else:
            self.runner.learn(iterations)

    def state(self) -> dict[str, Any]:
        return self.runner.alg.save() | {"iter": self.runner.current_learning_iteration} | self._extra_state

    @staticmethod
    def actors(checkpoint: Checkpoint, env: DirectRLEnv) -> dict[str, Actor]:
        agent = checkpoint.infos["agent"]
        role = "student" if "student" in agent else "actor"
        layers, is_squashed = MlpCfg(**agent[role]), "action_bound" in agent
        sac = RslRlSacCfg(actor=layers)
        model_type, settings = resolve_class(sac.actor_dict() if is_squashed else layers.model_dict(agent["init_std"]))
        shapes = {name: space.shape for name, space in env.single_observation_space.items() if space.shape}  # type: ignore[attr-defined]
        example = TensorDict({name: torch.zeros(1, *shape) for name, shape in shapes.items()}, batch_size=[1])
        if is_from_pixels := "encoder" in agent:
            model_type = PixelStudent
            settings |= {name: agent[name] for name in ("encoder", "estimated_group")}
        model = model_type(example, {role: ["policy"]}, role, math.prod(env.action_shape[1:]), **settings)
        model.load_state_dict(checkpoint.state[f"{role}_state_dict"])
        rnn = model.rnn.rnn if model.is_recurrent else None
        head = model.mlp
        if is_squashed:
            head = torch.nn.Sequential(head, model.distribution.as_deterministic_output_module())
        if hasattr(model, "cnns"):
            head = torch.nn.Sequential(torch.nn.Unflatten(1, example["policy"].shape[1:]), model.cnns["policy"], head)
        if is_from_pixels:
            return {"policy": PixelActor(model.obs_normalizer, head, agent["clip_actions"], model.image_encoders)}
        return {"policy": Actor(model.obs_normalizer, head, agent["clip_actions"], rnn)}


def _is_reported(cfg: RslRlPpoCfg, iteration: int) -> bool:
    """A stage is entered at the report before it."""
    done = iteration + 1
    return done % cfg.log_interval == 0 or done % cfg.save_interval == 0 or any(done == at for at, _ in cfg.stages)


def _require_fitting_models(env: RslRlVecEnvWrapper, cfg: RslRlPpoCfg | RslRlSacCfg, groups: list[str]) -> None:
    for role, group in (("actor", "policy"), ("critic", "critic" if "critic" in groups else "policy")):
        shape = tuple(env.get_observations()[group].shape[1:])
        if len(shape) != (3 if getattr(cfg, role).cnn_channels else 1):
            raise ConfigError(f"The {role} sees {shape}. Give agent.{role}.cnn_channels for an image, and only then.")


def _with_checked_symmetry(env: RslRlVecEnvWrapper, cfg: RslRlPpoCfg) -> RslRlPpoCfg:
    """A derived mirror is tried now, before a run's folder is made."""
    symmetry = cfg.algorithm.symmetry_cfg
    try:
        if symmetry.is_used and cfg.is_recurrent:
            raise ConfigError("rsl_rl takes none with a recurrent model.")
        if symmetry.is_used and symmetry.data_augmentation_func is None:
            with_mirror_images(env)
    except ConfigError as error:
        if not symmetry.is_optional:
            raise
        logger.warning("Training without mirrored samples, and so more slowly. %s", error)
        cfg = clone(cfg)
        cfg.algorithm.symmetry_cfg = SymmetryCfg()
    return cfg
