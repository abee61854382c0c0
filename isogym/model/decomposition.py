"""A concave mesh as convex parts, by CoACD. It takes seconds to minutes, so the parts are kept on disk."""

import hashlib
import importlib.metadata
import io
import logging
import zipfile
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from isogym.configs.files import write_whole
from isogym.errors import ConfigError
from isogym.model.meshes import flat_axis

logger = logging.getLogger("isogym")

MAX_CONVEX_PARTS = 32


def convex_parts(points: np.ndarray, triangles: np.ndarray, most: int, element: str) -> list[np.ndarray]:
    """The points of up to `most` hulls that together stand for a welded mesh. `element` names it in messages."""
    centre, size = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0).max()
    unit = ((points - centre) / size).round(6) + 0.0  # so that a moved or scaled copy finds the same parts
    stated = unit.tobytes() + triangles.astype(np.int64).tobytes()
    key = hashlib.sha256(stated + f"{most} {importlib.metadata.version('coacd')}".encode()).hexdigest()
    file = user_cache_path("isogym") / "convex_parts" / f"{key}.npz"
    try:
        with np.load(file) as kept:
            parts = [kept[name] for name in kept.files]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        parts = _decompose(unit, triangles, most, element)
        _keep(file, parts)
    return [part * size + centre for part in parts]


def _decompose(points: np.ndarray, triangles: np.ndarray, most: int, element: str) -> list[np.ndarray]:
    import coacd  # few scenes need it

    logger.info("Cutting %s into convex parts. They are kept for the next time.", element)
    coacd.set_log_level("off")
    found = coacd.run_coacd(coacd.Mesh(points, triangles), max_convex_hull=most, seed=0)
    if not (parts := [corners for corners, _ in found if len(corners) > 3 and flat_axis(corners) is None]):
        raise ConfigError(f"{element}: its mesh encloses nothing that could be cut into convex parts.")
    return parts


def _keep(file: Path, parts: list[np.ndarray]) -> None:
    np.savez(contents := io.BytesIO(), *parts)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, contents.getvalue())
    except (OSError, ConfigError) as error:
        logger.warning("Convex parts cannot be kept. Set XDG_CACHE_HOME. %s", error)
