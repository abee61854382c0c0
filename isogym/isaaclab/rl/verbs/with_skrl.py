"""Training and playing with skrl."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from isogym.isaaclab.rl import skrl
from isogym.isaaclab.rl.verbs.runs import find_checkpoint
from isogym.isaaclab.rl.verbs.session import Session


class Trainer:
    library = "skrl"

    def __init__(self, session: Session, play: bool) -> None:
        self._session, flags = session, session.flags
        self.agent = skrl.resolve_skrl_agent_cfg_entry_point(flags.agent, flags.algorithm)
        session.load(self.agent, play)
        self._cfg = cfg = session.agent_cfg
        self._algorithm = skrl.resolve_skrl_algorithm(cfg, flags.algorithm)
        self.takes_one_agent = self._algorithm not in ("ippo", "mappo")
        self.seed = cfg["seed"] = cfg["seed"] if flags.seed is None else flags.seed
        if iterations := getattr(flags, "max_iterations", None):
            cfg["trainer"]["timesteps"] = iterations * cfg["agent"]["rollouts"]
        cfg["trainer"]["close_environment_at_exit"] = False
        self._experiment = cfg["agent"]["experiment"]
        self.root = Path("logs", "skrl", flags.experiment_name or self._experiment["directory"])
        self.run_name = "_".join(filter(None, (self._algorithm, "torch", self._experiment["experiment_name"])))

    def checkpoint(self) -> Path:
        return find_checkpoint(self._session.flags.checkpoint, self.root, self._session.spec.id, r".*agent.*\.pt")

    def _runner(self, env: Any) -> Any:
        return skrl.import_skrl_runner("torch")(env, self._cfg)

    def train(self, env: Any, folder: Path, source: Path | None) -> None:
        self._experiment.update(directory=str(folder.parent), experiment_name=folder.name)
        runner, steps = self._runner(skrl.SkrlVecEnvWrapper(env)), self._cfg["trainer"]["timesteps"]
        if source:
            runner.agent.load(str(source))
        runner.run()
        (folder / "checkpoints").mkdir(parents=True, exist_ok=True)
        runner.agent.write_checkpoint(timestep=steps, timesteps=steps)

    def player(self, env: Any, path: Path, exports: Path | None = None) -> Callable[[], None]:
        """Resets the env. Each call of the result takes one step."""
        self._experiment.update(write_interval=0, checkpoint_interval=0)
        env = skrl.SkrlVecEnvWrapper(env)
        agent = self._runner(env).agent
        agent.load(str(path))
        agent.enable_training_mode(False, apply_to_models=True)
        observations, _ = env.reset()

        def step() -> None:
            nonlocal observations
            drawn, outputs = agent.act(observations, env.state(), timestep=0, timesteps=0)
            if self.takes_one_agent:
                actions = outputs.get("mean_actions", drawn)
            else:
                actions = {name: outputs[name].get("mean_actions", each) for name, each in drawn.items()}
            observations, *_ = env.step(actions)

        return step
