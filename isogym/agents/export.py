"""A policy as ONNX and TorchScript files, with all that a robot needs to run it. docs/formats.md describes them."""

import contextlib
import io
import json
import logging
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from isogym.agents.actor import Actor
from isogym.agents.checkpoints import Checkpoint
from isogym.agents.metadata import command_file, commands_with_tables, policy_metadata
from isogym.agents.policy import load_actors
from isogym.configs.files import write_whole
from isogym.envs import DirectRLEnv

METADATA_KEY = "isogym"


def export_policy(checkpoint: Checkpoint, env: DirectRLEnv, folder: Path) -> list[Path]:
    """Write `policy.onnx` and `policy.pt` into `folder`, and return the paths. `env` is of the checkpoint's task.

    Several agents get `policy_<agent>.onnx` and so on. A command that has tables, such as a clip's frames, gets
    `<command>.npz`.
    """
    actors, written = load_actors(checkpoint, env), []
    spaces: Any = env.single_observation_space
    for group, actor in actors.items():
        metadata = json.dumps(policy_metadata(checkpoint, env, group, actor), indent=2)
        # A batch of one would be taken for a constant.
        obs, *images = (torch.zeros(2, *spaces[name].shape) for name in (group, *actor.image_groups))
        example = (obs, *(each.byte() for each in images), *actor.new_memory(2))
        stem = "policy" if list(actors) == ["policy"] else "policy_" + re.sub(r"[^\w-]", "_", group)
        for suffix, convert in ((".onnx", _as_onnx), (".pt", _as_torchscript)):
            with _quietly():
                written.append(folder / f"{stem}{suffix}")
                write_whole(written[-1], convert(actor, example, metadata))
    for name, command in commands_with_tables(env).items():
        np.savez(contents := io.BytesIO(), **command.exported_arrays())
        written.append(folder / command_file(name))
        write_whole(written[-1], contents.getvalue())
    return written


def _as_onnx(actor: Actor, example: tuple[Any, ...], metadata: str) -> bytes:
    batch, memory = torch.export.Dim("batch"), actor.memory_names
    # torch takes the shapes of a `*images` as one tuple.
    images = [({0: batch},) * len(actor.image_groups)] if actor.image_groups else []
    program: Any = torch.onnx.export(
        actor,
        example,
        input_names=["obs", *actor.image_groups, *(f"{name}_in" for name in memory)],
        output_names=["actions", *(f"{name}_out" for name in memory)],
        dynamic_shapes=({0: batch}, *images, *[{1: batch}] * len(memory)),
        opset_version=18,
        dynamo=True,
        verbose=False,
    )
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    onnx.helper.set_model_props(model, {METADATA_KEY: metadata})
    return model.SerializeToString()


def _as_torchscript(actor: Actor, example: tuple[Any, ...], metadata: str) -> bytes:
    torch.jit.save(torch.jit.trace(actor, example), contents := io.BytesIO(), _extra_files={METADATA_KEY: metadata})
    return contents.getvalue()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporters warn of their own deprecations, and of packages that no policy uses."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
