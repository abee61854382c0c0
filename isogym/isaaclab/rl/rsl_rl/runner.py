"""rsl_rl's `OnPolicyRunner` as any of its versions since 2.2 has it, training with the captured runner."""

import functools
import importlib.metadata
import inspect
import io
import logging
from typing import Any

import git
import torch
from rsl_rl.runners import DistillationRunner, OnPolicyRunner
from rsl_rl.utils import resolve_callable

from isogym.agents.rsl_rl.captured_runner import CapturedRunner
from isogym.agents.rsl_rl.runners import StockDistillationRunner, StockRunner
from isogym.errors import ConfigError, UnsupportedError, unknown_name
from isogym.isaaclab import versions
from isogym.isaaclab.app.devices import usable_device
from isogym.isaaclab.rl.rsl_rl import checkpoints, old_ppo
from isogym.isaaclab.rl.rsl_rl.policy import CombinedPolicy, InferencePolicy
from isogym.isaaclab.rl.rsl_rl.trainer_env import TrainerEnv, is_on_the_layer
from isogym.tasks.rsl_rl_settings import current_settings, given_settings

logger = logging.getLogger("isogym")

_ROLES = ("actor", "critic", "student", "teacher")


def take_over_runners() -> None:
    """Scripts import and subclass rsl_rl's runner before they import the layer, so the class itself must stay.

    Instead, a runner that is given one of the layer's envs gets `LayerRunner` as a base, just before rsl_rl's.
    """

    def new(cls: type, *arguments: Any, **options: Any) -> Any:
        return object.__new__(_with_layer(cls) if any(map(is_on_the_layer, (*arguments, *options.values()))) else cls)

    def init(self: Any, *arguments: Any, **options: Any) -> None:  # for a subclass that calls it by name
        (LayerRunner.__init__ if isinstance(self, LayerRunner) else stock_init)(self, *arguments, **options)

    stock_init = inspect.unwrap(OnPolicyRunner.__init__)
    OnPolicyRunner.__new__, OnPolicyRunner.__init__ = staticmethod(new), functools.wraps(stock_init)(init)


@functools.cache
def _with_layer(cls: type) -> type:
    if issubclass(cls, StockRunner | LayerRunner):
        return cls
    bases = (LayerRunner,) if cls is OnPolicyRunner else (cls, LayerRunner)
    return type(cls.__name__, bases, {"__module__": cls.__module__})


def _forwarded(owner: str, name: str) -> Any:
    return property(
        lambda self: getattr(getattr(self, owner), name), lambda self, value: setattr(getattr(self, owner), name, value)
    )


class LayerRunner(OnPolicyRunner):
    """`trainer` does the work. `env` and `cfg` stay what the script gave, and an override of `save` is called."""

    alg = _forwarded("trainer", "alg")
    logger = _forwarded("trainer", "logger")
    current_learning_iteration = _forwarded("trainer", "current_learning_iteration")
    log_dir = _forwarded("logger", "log_dir")
    writer = _forwarded("logger", "writer")
    tot_timesteps = _forwarded("logger", "tot_timesteps")
    tot_time = _forwarded("logger", "tot_time")
    git_status_repos = _forwarded("logger", "git_status_repos")
    disable_logs = _forwarded("logger", "disable_logs")

    def __init__(self, env: Any, train_cfg: dict[str, Any], log_dir: str | None = None, device: Any = None) -> None:
        self.env, self.cfg, inner, given = env, train_cfg, TrainerEnv(env), given_settings(train_cfg)
        settings = current_settings(given, list(inner.get_observations().keys()))
        self._roles = [role for role in _ROLES if role in settings]
        self._is_old = "policy" in given and versions.is_2x()
        self.empirical_normalization = self._is_old and bool(given.get("empirical_normalization"))
        if self._is_old:
            old_ppo.unscale_rnd_schedule(settings["algorithm"], inner.facade.step_dt)
        if symmetry := settings["algorithm"].get("symmetry_cfg"):
            mirror = old_ppo.on_groups(
                resolve_callable(symmetry["data_augmentation_func"]), settings["obs_groups"]["critic"][0]
            )
            # It gets the script's env, and not the one that the trainer has.
            symmetry["data_augmentation_func"] = lambda env, obs, actions: mirror(
                env=self.env, obs=obs, actions=actions
            )
        self.trainer = _make_trainer(inner, settings, log_dir, usable_device(device or inner.device))
        _average_on_host(self.logger)
        _outlast_git_errors(self.logger)
        self.trainer.save = lambda path: self.save(path)
        for name in ("device", "is_distributed", "gpu_world_size", "gpu_global_rank", "gpu_local_rank"):
            setattr(self, name, getattr(self.trainer, name))
        self.iteration_callbacks = self.trainer.iteration_callbacks
        self.num_steps_per_env, self.save_interval = settings["num_steps_per_env"], settings["save_interval"]
        self.logger_type = str(settings.get("logger", "tensorboard")).lower()
        if "policy" in given:
            self._offer_old_names(given)
        for name in ("log", "_construct_algorithm"):
            if hasattr(self, name):
                logger.warning(
                    "%s.%s is never called: rsl_rl 6's runner has no such method.", type(self).__name__, name
                )

    def _models(self) -> dict[str, Any]:
        return {role: getattr(self.alg, f"_raw_{role}") for role in self._roles}

    def _offer_old_names(self, given: dict[str, Any]) -> None:
        models = self._models()
        if self._is_old and "critic" in models:
            old_ppo.clip_gradients_together(self.alg)
        for model in models.values():
            if self.empirical_normalization and model.obs_normalization:
                model.obs_normalizer = old_ppo.SettlingNormalization(model.obs_dim).to(self.device)
        self.alg.policy = self.alg.actor_critic = CombinedPolicy(models)
        self.alg_cfg, self.policy_cfg = given["algorithm"], given["policy"]
        self.obs_normalizer, self.privileged_obs_normalizer = (each.obs_normalizer for each in models.values())
        self.critic_obs_normalizer = self.privileged_obs_normalizer
        self.training_type = "rl" if "critic" in models else "distillation"

    def learn(self, num_learning_iterations: int, init_at_random_ep_len: bool = False) -> None:
        self.trainer.cfg["save_interval"] = self.save_interval
        self.trainer.learn(num_learning_iterations, init_at_random_ep_len)

    def save(self, path: str, infos: Any = None) -> None:
        """Under 2.x, the file also has the entries of that time's rsl_rl."""
        saved = self.alg.save() | {"iter": self.current_learning_iteration, "infos": infos}
        if self._is_old:
            saved |= checkpoints.old_entries(self.alg.policy, self._roles, self.empirical_normalization)
        torch.save(saved, path)
        self.logger.save_model(path, self.current_learning_iteration)

    def load(
        self,
        path: str,
        load_cfg: Any = None,
        strict: bool = True,
        map_location: Any = None,
        load_optimizer: bool = True,
    ) -> Any:
        """A checkpoint of any version since 2.2. Until version 3, the second argument was `load_optimizer`."""
        if isinstance(load_cfg, bool):
            load_cfg, load_optimizer = None, load_cfg
        saved = torch.load(path, map_location=self.device, weights_only=False)
        saved = checkpoints.as_current({"infos": None} | saved, self._models(), self.alg.optimizer)
        if not load_optimizer and f"{self._roles[0]}_state_dict" in saved:
            load_cfg = (load_cfg or self.alg.get_default_load_cfg()) | {"optimizer": False}
        torch.save(saved, converted := io.BytesIO())
        converted.seek(0)
        try:
            return self.trainer.load(converted, load_cfg, strict)
        except (KeyError, RuntimeError) as error:
            raise ConfigError(f"{path} does not fit this task and its agent cfg: {error}") from error

    def get_inference_policy(self, device: Any = None) -> Any:
        model = super().get_inference_policy(device and usable_device(device))
        return InferencePolicy(model) if versions.is_2x() else model

    def train_mode(self) -> None:
        self.alg.train_mode()

    def eval_mode(self) -> None:
        self.alg.eval_mode()


def _average_on_host(runners_logger: Any) -> None:
    """rsl_rl sends each logged number to the GPU and back, which adds up over a task's dozens of terms."""
    log, device = runners_logger.log, runners_logger.device

    def log_on_host(*arguments: Any, **options: Any) -> None:
        runners_logger.device = "cpu"
        try:
            log(*arguments, **options)
        finally:
            runners_logger.device = device

    runners_logger.log = log_on_host


def _outlast_git_errors(runners_logger: Any) -> None:
    """rsl_rl stores each repository's diff, which git cannot make in a partial clone that is offline."""
    store = runners_logger._store_code_state

    def store_each() -> list[str]:
        repositories, files = runners_logger.git_status_repos, []
        for path in repositories:
            runners_logger.git_status_repos = [path]
            try:
                files += store()
            except git.GitCommandError as error:
                logger.warning("The run has no diff of the repository of %s:%s", path, error.stderr)
        runners_logger.git_status_repos = repositories
        return files

    runners_logger._store_code_state = store_each


def _make_trainer(env: TrainerEnv, settings: dict[str, Any], log_dir: str | None, device: str) -> StockRunner:
    if (reason := _why_stock(settings)) is None:
        try:
            return CapturedRunner(env, _copied(settings), log_dir, device)
        except UnsupportedError as error:
            reason = f"these settings ({error})"
    if log_dir is not None:
        logger.warning("Training with rsl_rl's stock runner, because the captured one does not take %s.", reason)
    env.unwrapped = env.facade  # for a project's own algorithm
    env.steps_between_logs = None if log_dir is None else settings["num_steps_per_env"]
    return (StockDistillationRunner if "student" in settings else StockRunner)(env, settings, log_dir, device)


def _copied(settings: dict[str, Any]) -> dict[str, Any]:
    """rsl_rl edits the dicts that it is given."""
    return {name: _copied(each) if isinstance(each, dict) else each for name, each in settings.items()}


def _why_stock(settings: dict[str, Any]) -> str | None:
    """What a project's script may bring that `CapturedRunner` does not itself refuse."""
    models = [settings[role].get("class_name") for role in _ROLES if role in settings]
    obstacles = {
        **{f"the model {name}": name not in ("MLPModel", "CNNModel", "RNNModel") for name in models},
        "torch_compile_mode": settings.get("torch_compile_mode"),
    }
    return " or ".join(name for name, is_present in obstacles.items() if is_present) or None


def check_rsl_rl_version() -> str:
    """The installed version, which isogym's own requirements keep new enough."""
    return importlib.metadata.version("rsl-rl-lib")


def create_rsl_rl_runner(env: Any, agent_cfg: Any, log_dir: str | None = None) -> Any:
    """The runner that the cfg's `class_name` names."""
    runners = {"OnPolicyRunner": OnPolicyRunner, "DistillationRunner": DistillationRunner}
    if agent_cfg.class_name not in runners:
        raise unknown_name("runner class_name", agent_cfg.class_name, runners)
    return runners[agent_cfg.class_name](env, agent_cfg.to_dict(), log_dir=log_dir, device=agent_cfg.device)
