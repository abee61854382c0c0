"""The tracking task on LAFAN1, whose G1 clips are the user's to bring, as a folder of CSV files.

    python -m benchmarks.tracking goal FOLDER [--whole] [--seeds 100 101 102]
    python -m benchmarks.tracking steps FOLDER --mjlab_python mjlab/bin/python
    python -m benchmarks.tracking mujoco RUN/exported/policy.onnx unitree_g1/g1.xml

Policies and pictures that come of those clips fall under their licence.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from tyro.conf import Positional

from benchmarks.headline import Case, Race, table

TASK, DANCE = "Tracking-G1-v0", "dance1_subject2.csv"
_CLIPS = "env.commands.motion.clips"


def _overrides(path: Path) -> tuple[str, ...]:
    return f"{_CLIPS}.path={str(path.resolve())!r}", f"{_CLIPS}.fps=30"


def goal(folder: Positional[Path], whole: bool = False, seeds: tuple[int, ...] = (100, 101, 102)) -> None:
    """The loop's seconds to the goal on one dance or, with --whole, on the 34 clips that have no falls."""
    many = [f"{_CLIPS}.exclude=['fall*']", "agent.goal=['success_rate>=0.9','error_body_pos<0.08']"]
    own = [*_overrides(folder), *many] if whole else _overrides(folder / DANCE)
    script = Path(__file__).with_name("time_to_goal.py")
    options = [f"--interval={240 if whole else 40}", "--width=8", "--seeds", *map(str, seeds)]
    sys.exit(subprocess.run([sys.executable, script, TASK, *own, *options], check=False).returncode)


def write_for_mjlab(csv: Path, npz: Path) -> None:
    """As its own converter would."""
    from isogym.tasks.robots import G1_CFG
    from isogym.tasks.tracking.clips import ClipsCfg, Skeleton, read_clips
    from isogym.usd.inspection import load_robot

    skeleton = Skeleton(load_robot(G1_CFG.spawn)[1])
    clip = read_clips(ClipsCfg(csv, fps=30), skeleton)[0].resampled(0.02)
    (angles, speeds), (poses, twists) = skeleton.joint_motion(clip), skeleton.link_motion(clip)
    links = {
        "pos": poses[..., :3],
        "quat": poses[..., [6, 3, 4, 5]],
        "lin_vel": twists[..., :3],
        "ang_vel": twists[..., 3:],
    }
    np.savez(npz, fps=[50], joint_pos=angles, joint_vel=speeds, **{f"body_{key}_w": x for key, x in links.items()})


def steps(folder: Positional[Path], mjlab_python: Path, num_envs: int = 4096, device: str = "cuda:0") -> None:
    """Env steps a second on the dance, here and in mjlab, by the clock of headline.py."""
    with tempfile.TemporaryDirectory() as scratch:
        write_for_mjlab(folder / DANCE, npz := Path(scratch, "dance.npz"))
        cases = [
            Case("G1 tracking", "isogym", "isogym_env", TASK, num_envs, _overrides(folder / DANCE)),
            Case("G1 tracking", "mjlab", "mjlab_env", "Mjlab-Tracking-Flat-Unitree-G1", num_envs, (str(npz),)),
        ]
        race = Race(Path(scratch), {"mjlab": mjlab_python}, device, seconds=0.5)
        try:
            race.start(cases, time.monotonic() + 600)
            race.finish()
        finally:
            race.close()
    print(table(cases))


def mujoco(policy: Positional[Path], mjcf: Positional[Path], episodes: int = 100) -> None:
    """The share of 10 s episodes that an export lasts in C MuJoCo, from random frames, with no noise."""
    from examples.deploy_tracking import Tracker

    tracker, rng, results = Tracker(str(policy), str(mjcf)), np.random.default_rng(0), []
    seconds = np.diff(tracker.motion["first_frames"]) * tracker.period
    for clip in rng.choice(len(seconds), episodes, p=seconds / seconds.sum()):
        tracker.start(clip, rng.uniform(0, max(seconds[clip] - 10, 0)))
        results.append(tracker.track(10))
    lasted, error = np.mean(results, axis=0)
    print(f"{lasted:.0%} of {episodes} episodes lasted, with a mean relative body error of {100 * error:.1f} cm.")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({each.__name__: each for each in (goal, steps, mujoco)}, use_underscores=True)
