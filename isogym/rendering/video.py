"""Frames as an MP4 or GIF file."""

import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import numpy as np

_MOST_FRAMES_A_SECOND = {".mp4": 60, ".gif": 30}


def steps_a_frame(path: Path, step_dt: float) -> int:
    return math.ceil(round(1 / step_dt / _MOST_FRAMES_A_SECOND[path.suffix.lower()], 3))


def write_video(path: Path, frames: Iterable[np.ndarray], frame_dt: float) -> None:
    """The file takes its name only once it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            (_write_gif if path.suffix.lower() == ".gif" else _write_mp4)(file, iter(frames), frame_dt)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_gif(file: BinaryIO, frames: Iterator[np.ndarray], frame_dt: float) -> None:
    from PIL import Image  # slow to import

    first, *rest = (Image.fromarray(frame).quantize() for frame in frames)
    ends = np.round(100 * frame_dt * np.arange(len(rest) + 2))  # a GIF counts in hundredths of a second
    first.save(file, "GIF", save_all=True, append_images=rest, duration=(10 * np.diff(ends)).tolist(), loop=0)


def _write_mp4(file: BinaryIO, frames: Iterator[np.ndarray], frame_dt: float) -> None:
    import av  # slow to import

    first = next(frames)
    padding = [(0, side % 2) for side in first.shape[:2]] + [(0, 0)]  # H.264 takes only even sides
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream(
            "h264", rate=Fraction(1 / frame_dt).limit_denominator(1000), options={"crf": "18"}
        )
        stream.height, stream.width = np.pad(first, padding).shape[:2]
        for frame in itertools.chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(frame, padding, "edge"), "rgb24")))
        container.mux(stream.encode())
