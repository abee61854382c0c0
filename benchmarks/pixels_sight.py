"""Whether each camera of Lift-Cube from pixels shows the cube, and how well a student's encoder learns to place it.

    python benchmarks/pixels_sight.py --picture docs/pictures/pixels.jpg

It needs no teacher and no GPU, so it is a quick check of another camera or encoder: other arguments are `isogym
train`'s overrides. The encoder learns the cube's place on the table from the first frames of episodes alone.
"""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from PIL import Image
from tabulate import tabulate
from torch import Tensor, nn

from isogym.agents.rsl_rl.pixels.student import ImageEncoder
from isogym.envs import mdp
from isogym.sensors import OffsetCfg
from isogym.tasks.launch import Launch
from isogym.tasks.manipulation.cfg import ARM, TOOL_POINT

TASK, ENVS, BATCH, TESTED = "Lift-Cube-Franka-Pixels-v0", 32, 32, 512
CAMERAS = {"wrist": ("camera", "image"), "table": ("second_camera", "second_image")}


@contextlib.contextmanager
def scripted_env(launch: Launch) -> Iterator[Any]:
    """With segmentation, and with a pose of the tool as the arm's action."""
    cfg = launch.env_cfg(play=True)
    for name, _ in CAMERAS.values():
        cfg.scene.entities[name].data_types = ["rgb", "segmentation"]
    arm = mdp.DifferentialInverseKinematicsActionCfg(
        joint_names=ARM, body_name="panda_hand", body_offset=OffsetCfg(TOOL_POINT)
    )
    arm.controller.damping, cfg.actions["arm"] = 0.1, arm
    with gym.make(TASK, cfg=cfg) as env:
        yield env


def look(env: Any, observations: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each camera's images and its count of the cube's pixels, and the cube's place on the table in decimetres."""
    seen = {"place": observations["cube"][:, :2].clone()}
    for camera, (name, group) in CAMERAS.items():
        data = env.scene[name].data
        ids = torch.tensor([number for number, path in data.segmentation_paths.items() if "/cube" in path])
        seen[camera] = observations[group].byte()
        seen[f"{camera} pixels"] = torch.isin(data.output["segmentation"].torch, ids).flatten(1).sum(1)
    return seen


def starts(env: Any, count: int) -> dict[str, Tensor]:
    batches = [look(env, env.reset()[0]) for _ in range(-(-count // ENVS))]
    return {name: torch.cat([each[name] for each in batches]) for name in batches[0]}


def scripted_lift(env: Any) -> list[dict[str, Tensor]]:
    """What the cameras see at the start, on the way down, at the grasp and at the goal."""
    moments = [look(env, env.reset()[0])]
    cube, goal = env.scene["cube"].data.root_pose.torch[:, :3].clone(), env.command_manager.get_command("goal")[:, :3]
    before = env.scene["frames"].data.target_pos_source.torch[:, 0].clone()
    for after, fingers in ((cube + torch.tensor([0.0, 0.0, 0.08]), 1.0), (cube, 1.0), (cube, -1.0), (goal, -1.0)):
        hand_down = torch.tensor([1.0, 0.0, 0.0, 0.0, fingers]).expand(ENVS, -1)
        for share in torch.linspace(0, 1.3, 32).clamp(max=1):
            observations = env.step(torch.cat([torch.lerp(before, after, share), hand_down], 1))[0]
        moments.append(look(env, observations))
        before = after
    return moments


def fitted(encoder: nn.Module, features: int, images: Tensor, places: Tensor, steps: int) -> nn.Module:
    network = nn.Sequential(encoder, nn.Linear(features, 256), nn.ELU(), last := nn.Linear(256, 2))
    last.bias.data.copy_(places.mean(0))
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for batch in torch.randint(len(images), (steps, BATCH)):
        optimizer.zero_grad()
        nn.functional.l1_loss(network(images[batch]), places[batch]).backward()
        optimizer.step()
        schedule.step()
    return network.requires_grad_(False)


def millimetres(guesses: Tensor, places: Tensor) -> str:
    median, most = (100 * (guesses - places).norm(dim=1)).quantile(torch.tensor([0.5, 0.9]))
    return f"{median:.0f}, {most:.0f}"


def draw(lift: list[dict[str, Tensor]], held_out: dict[str, Tensor], path: Path) -> None:
    """For each camera, two rows: one env's lift in each, and then three starts under held-out textures."""
    rows = []
    for camera in CAMERAS:
        for env in range(2):
            tiles = torch.stack([*(each[camera][env] for each in lift), *held_out[camera][3 * env : 3 * env + 3]])
            rows.append(torch.cat([*nn.functional.pad(tiles, (0, 0, 1, 1, 1, 1), value=255)], 1))
    picture = Image.fromarray(torch.cat(rows).numpy())
    picture.resize((2 * picture.width, 2 * picture.height), Image.NEAREST).save(path, quality=90, subsampling=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=4096, help="To learn from.")
    parser.add_argument("--steps", type=int, default=600, help=f"Gradient steps, of {BATCH} frames each.")
    parser.add_argument("--picture", type=Path)
    options, tokens = parser.parse_known_args()
    launch = Launch(TASK, presets=("both",), num_envs=ENVS, device="cpu", seed=0).with_tokens(tokens)
    with scripted_env(launch) as env:
        learned, known, lift = starts(env, options.frames), starts(env, TESTED), scripted_lift(env)
    with scripted_env(launch.with_tokens(["presets=unseen"]).changed(seed=1)) as env:
        held_out = starts(env, TESTED)
    if options.picture:
        draw(lift, held_out, options.picture)
    rows, cfg = [], launch.agent_cfg().encoder
    for camera in CAMERAS:
        torch.manual_seed(0)
        encoder, pixels = ImageEncoder(learned[camera].shape[1:], cfg), f"{camera} pixels"
        network = fitted(encoder, cfg.features, learned[camera], learned["place"], options.steps)
        errors = [millimetres(network(each[camera]), each["place"]) for each in (known, held_out)]
        rows.append([camera, int(learned[pixels].min()), min(int(each[pixels].min()) for each in lift[1:]), *errors])
    print(tabulate(rows, ["camera", "least pixels at a start", "later", "error, mm: median, 90%", "held-out"]))
    print("Without looking:", millimetres(learned["place"].mean(0), known["place"]))


if __name__ == "__main__":
    main()
