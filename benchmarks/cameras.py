"""The Warp renderer's speed beside Newton's own tiled camera, on a textured Franka at a table.

    python benchmarks/cameras.py mujoco_menagerie/franka_emika_panda/panda.xml
    python benchmarks/cameras.py panda.xml --tune

The file gives the arm its maker's meshes. Both renderers draw the same scene with smooth normals, from poses that
differ in each env. Ours is timed from the joints to the image. Newton's time is that of its own two calls alone, the
refit of its hierarchy and `SensorCamera.update`, in its best order of pixels. On CUDA, both are replayed as graphs.
`--tune` also times ours with each other value of `Tuning`, one at a time.
"""

import contextlib
import dataclasses
import functools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from PIL import Image
from scipy.spatial.transform import Rotation
from tabulate import tabulate

from isogym.assets import RigidObjectCfg
from isogym.rendering import NewtonWarpRendererCfg, RendererCfg, WarpRendererCfg
from isogym.rendering.patterns import generate
from isogym.rendering.tracer.tuning import TUNING, Tuning
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import Camera, CameraCfg, PinholeCameraCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.tasks.robots import FRANKA_CFG
from isogym.usd import CuboidCfg, GroundPlaneCfg, PreviewSurfaceCfg

ALTERNATIVES = {
    "leaf_size": (1, 2, 8),
    "tile_width": (4, 16, 32),
    "pixels_among_meshes": (1, 4),
    "block_among_meshes": (32, 128, 0),
}
RUNS = 5


@contextlib.contextmanager
def franka_scene(
    looks: Path, renderers: list[RendererCfg], num_envs: int, size: int, device: str | None
) -> Iterator[list[Camera]]:
    """A camera for each renderer, all at one place."""
    with tempfile.TemporaryDirectory() as folder, SimulationContext(SimulationCfg(device=device, num_threads=1)) as sim:

        def material(pattern: str) -> PreviewSurfaceCfg:
            Image.fromarray(generate(pattern, 0, len(pattern), 256)).save(file := Path(folder, f"{pattern}.png"))
            return PreviewSurfaceCfg(texture=file)

        def block(name: str, sides: Any, place: Any, pattern: str) -> RigidObjectCfg:
            spawn = CuboidCfg(size=sides, fix_base=True, visual_material=material(pattern))
            return RigidObjectCfg(
                f"{{ENV_REGEX_NS}}/{name}", spawn, init_state=RigidObjectCfg.InitialStateCfg(pos=place)
            )

        turn = tuple(Rotation.from_euler("yz", [0.36, np.pi + 0.52]).as_quat())
        offset = CameraCfg.OffsetCfg((1.35, 0.65, 0.85), turn, "world")
        lens = PinholeCameraCfg(clipping_range=(0.05, 20.0))
        entities = {
            "robot": FRANKA_CFG.replace(spawn=FRANKA_CFG.spawn.replace(looks=looks)),
            "ground": GroundPlaneCfg(visual_material=material("bricks")),
            "table": block("table", (0.6, 0.9, 0.04), (0.55, 0.0, 0.02), "waves"),
            "cube": block("cube", (0.06, 0.06, 0.06), (0.55, 0.1, 0.07), "chequer"),
        }
        for index, renderer in enumerate(renderers):
            path = f"{{ENV_REGEX_NS}}/camera_{index}"
            entities[f"camera_{index}"] = CameraCfg(path, size, size, ["rgb"], offset, lens, renderer_cfg=renderer)
        scene = InteractiveScene(InteractiveSceneCfg(num_envs, entities=entities))
        sim.reset()
        robot, torch_rng = scene["robot"], torch.Generator(sim.device).manual_seed(0)
        rest = robot.data.default_joint_pos.torch
        spread = 0.4 * (torch.arange(robot.num_joints, device=sim.device) < 7)
        shares = 2 * torch.rand(rest.shape, generator=torch_rng, device=sim.device) - 1
        robot.write_joint_state_to_sim_index(position=rest + spread * shares, velocity=0.0)
        scene.render()
        yield [scene[f"camera_{index}"] for index in range(len(renderers))]


def frames_a_second(sim: SimulationContext, draw: Callable[[], object], seconds: float) -> list[float]:
    """The median of some runs, the least and the most."""

    def timed(count: int) -> float:
        wait = torch.cuda.synchronize if sim.device != "cpu" else lambda _: None
        wait(sim.device)
        start = time.perf_counter()
        for _ in range(count):
            draw()
        wait(sim.device)
        return time.perf_counter() - start

    timed(1)
    count = max(round(2 * seconds / timed(2)), 1)
    rates = [count * sim.num_envs / timed(count) for _ in range(RUNS)]
    return [statistics.median(rates), min(rates), max(rates)]


def time_ours(camera: Camera, seconds: float) -> list[float]:
    return frames_a_second(camera.sim, functools.partial(camera.update, 0.0, force_recompute=True), seconds)


def time_newtons(camera: Camera, seconds: float) -> Iterator[tuple[str, list[float]]]:
    """With each order of pixels that it offers, and only the colour image."""
    from newton.sensors import SensorCamera

    sim, renderer = camera.sim, camera.renderer
    rays, settings = renderer.rays_of(camera.view), renderer.sensor.default_render_config

    def draw(settings: Any) -> None:
        renderer.model.bvh_refit_shapes(renderer.state)
        renderer.sensor.update(
            renderer.state, camera.view.pose, rays, color_image=camera.view.rgba, render_config=settings
        )

    for order in list(SensorCamera.RenderOrder)[: 1 if sim.device == "cpu" else None]:
        call = functools.partial(draw, dataclasses.replace(settings, render_order=order))
        sim.dispatcher.run_engine(call, capturable=False)  # compiles
        issue = functools.partial(sim.dispatcher.run_engine, call, sim.device != "cpu")
        yield order.name, frames_a_second(sim, functools.partial(sim.dispatcher.replay, issue), seconds)


def main(
    looks: tyro.conf.Positional[Path],
    num_envs: int = 1024,
    size: int = 64,
    device: str | None = None,
    shadows: bool = False,
    seconds: float = 0.5,
    tune: bool = False,
    picture: Path | None = None,
) -> None:
    """`picture` takes the first envs' images, ours above Newton's."""
    settings = {"textures": True, "smooth_normals": True, "shadows": shadows}
    renderers = [WarpRendererCfg(), WarpRendererCfg(**settings), NewtonWarpRendererCfg(**settings)]
    with franka_scene(looks, renderers, num_envs, size, device) as (plain, ours, newtons):
        if picture:
            strips = [np.hstack(each.data.output["rgb"].numpy()[:8]) for each in (ours, newtons)]
            Image.fromarray(np.vstack(strips)).save(picture)
        triangles = sum(len(each.triangles) for each in ours.sim.render_context.visuals if each.kind == "mesh")
        print(f"{num_envs} envs of {size} x {size} on {ours.sim.device}, {triangles:,} triangles")
        rows = [[f"Newton, {order}", *rates] for order, rates in time_newtons(newtons, seconds)]
        best = max(row[1] for row in rows)
        rows += [["isogym", *time_ours(ours, seconds)], ["isogym, plain", *time_ours(plain, seconds)]]
    for name, values in ALTERNATIVES.items() if tune else ():
        for value in values:
            vars(TUNING).update(vars(Tuning(**{name: value})))
            with franka_scene(looks, renderers[1:2], num_envs, size, device) as (camera,):
                rows.append([f"isogym, {name}={value}", *time_ours(camera, seconds)])
    headers = ["Images a second", "Median", "Least", "Most", "To Newton's best"]
    print(tabulate([[*row, row[1] / best] for row in rows], headers, floatfmt=["", ",.0f", ",.0f", ",.0f", ".2f"]))


if __name__ == "__main__":
    tyro.cli(main)
