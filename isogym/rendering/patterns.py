"""Generated textures. Each pattern is a function of `(u, v)` from 0 to 1 that repeats without a seam."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

_GRAIN = 0.15
"""The most that noise darkens or lightens an image, as a share of full scale."""


def _noise(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Clouds: white noise whose spectrum falls with the frequency."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(len(u), 1 / len(u))] * 2)).clip(1)
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=u.shape)) / frequency ** rng.uniform(1, 2.5)).real
    return (field - field.min()) / max(np.ptp(field), 1e-9)


def _chequer(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    across, down = 2 * rng.integers(1, 5, 2)
    return (np.floor(u * across) + np.floor(v * down)) % 2


def _stripes(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return 1.0 * (u * rng.integers(1, 9) % 1 < rng.uniform(0.15, 0.85))


def _waves(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Bands that noise bends, like wood or marble."""
    phase = u * rng.integers(1, 7) + rng.uniform(0, 2) * _noise(rng, u, v)
    return 0.5 + 0.5 * np.sin(2 * np.pi * phase)


def _dots(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    count = rng.integers(1, 7)
    return 1.0 * (np.hypot(u * count % 1 - 0.5, v * count % 1 - 0.5) < rng.uniform(0.15, 0.45))


def _bricks(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    courses, count, joint = 2 * rng.integers(1, 4), rng.integers(1, 4), rng.uniform(0.03, 0.06)
    along = u * count + np.floor(v * courses) / 2
    return 1.0 * ((v * courses % 1 < joint * courses) | (along % 1 < joint * count))


def _cells(rng: Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A Voronoi diagram."""
    across, down, shades = rng.random((3, rng.integers(4, 24)))
    distances = np.hypot((u[..., None] - across + 0.5) % 1 - 0.5, (v[..., None] - down + 0.5) % 1 - 0.5)
    return shades[distances.argmin(-1)]


PATTERNS: dict[str, Callable[[Generator, np.ndarray, np.ndarray], np.ndarray]] = {
    "noise": _noise,
    "chequer": _chequer,
    "stripes": _stripes,
    "waves": _waves,
    "dots": _dots,
    "bricks": _bricks,
    "cells": _cells,
}


def generate(pattern: str, seed: int, index: int, resolution: int) -> np.ndarray:
    """Image `index` of a seed's set: the pattern between two random colours, as `[resolution, resolution, 3]` bytes."""
    rng = np.random.default_rng([seed, index])
    u, v = np.meshgrid(*[(np.arange(resolution) + 0.5) / resolution] * 2)
    colors = rng.random((2, 3))
    first, second = colors + (colors.mean(1, keepdims=True) - colors) * rng.random()  # many real surfaces are greyish
    image = first + (second - first) * PATTERNS[pattern](rng, u, v)[..., None]
    image += rng.uniform(0, _GRAIN) * (2 * _noise(rng, u, v)[..., None] - 1)
    return (255 * image.clip(0, 1)).round().astype(np.uint8)
