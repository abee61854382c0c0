"""Store what a release offers and writes, with that release's own code.

git worktree add ../released e613d41
python tests/release/record.py ../released
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path


def record_surface(checkout):
    from tests.release import surface
    from tests.release.cases import STORED

    def lines(value, depth):
        """One line for each name."""
        if not depth or not value:
            return json.dumps(value, separators=(",", ":"))
        return "{\n" + ",\n".join(f"{json.dumps(key)}:{lines(each, depth - 1)}" for key, each in value.items()) + "\n}"

    (STORED / "surface.json").write_text(lines(surface.record(checkout), 3) + "\n")


def record_manual(checkout):
    from tests.release.cases import STORED, manual_code

    (STORED / "manual.json").write_text(json.dumps(manual_code(checkout), indent=1) + "\n")


def record_state(name, task):
    import numpy as np

    from tests.release.cases import STORED, make, next_steps

    with make(task) as env:
        env.reset()
        next_steps(env)
        env.episode_length_buf[0] = env.max_episode_length - 3  # the steps that follow hold a reset
        env.get_state().save(STORED / f"{name}_state.npz")
        np.savez_compressed(STORED / f"{name}_steps.npz", **next_steps(env))


def record_run(name, arguments, checkout):
    from isogym.cli import main
    from tests.release.cases import STORED

    quick = ["--device", "cpu", "--num_envs", "8", "--seed", "1", "--max_iterations", "2", "env.episode_length_s=0.2"]
    assert main(["train", *arguments, *quick, "--log_dir", name]) == 0
    (run,) = Path(name).glob("*/*")
    assert main(["export", "--checkpoint", str(run)]) == 0
    assert main(["play", "--checkpoint", str(run), "--num_envs", "4", "--json", str(run / "played.json")]) == 0
    (STORED / name).mkdir(exist_ok=True)
    for file in ("run.json", "model.pt", "played.json", "exported/policy.onnx"):
        shutil.copy(run / file, STORED / name)
    hide_folder(STORED / name, checkout)


def hide_folder(run, checkout):
    """A run names its robot's file, in the folder where isogym was installed."""
    import torch

    def hidden(text):
        return text.replace(str(checkout), "/site-packages")

    (run / "run.json").write_text(hidden((run / "run.json").read_text()))
    state = torch.load(run / "model.pt", weights_only=True)
    state["infos"]["isogym"]["env"] = json.loads(hidden(json.dumps(state["infos"]["isogym"]["env"])))
    torch.save(state, run / "model.pt")


def record(checkout):
    sys.path[:1] = [str(checkout), str(Path(__file__).resolve().parents[2])]
    import isogym
    from tests.release.cases import RUNS, STATES, STORED

    assert Path(isogym.__file__).is_relative_to(checkout) and STORED.name == isogym.__version__
    STORED.mkdir(exist_ok=True)
    record_surface(checkout)
    record_manual(checkout)
    for name, task in STATES.items():
        record_state(name, task)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, arguments in RUNS.items():
            record_run(name, arguments, checkout)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
