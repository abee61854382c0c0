"""Warp's kernel cache, where it cannot be written or has been damaged."""

import atexit
import contextlib
import functools
import glob
import json
import logging
import re
import shutil
import struct
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import warp as wp

from isogym.sim.native_output import native_output_to_log

logger = logging.getLogger("isogym")

_PRODUCTS = (".o", ".cubin", ".ptx", ".meta")
_BEING_BUILT = re.compile(r"_p\d+(_t\d+)?$")
"""A process compiles in a folder of its own, whose files are not whole yet."""


@functools.cache
def start_warp() -> None:
    """A cache that cannot be written is copied to a temporary folder."""
    try:
        with native_output_to_log():  # Warp warns on every machine that has no GPU
            wp.init()
        tempfile.TemporaryFile(dir=wp.config.kernel_cache_dir).close()
    except OSError as error:
        cache, spare = Path(wp.config.kernel_cache_dir), Path(tempfile.mkdtemp(prefix="isogym_kernels_"))
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
        logger.warning(
            "The kernel cache %s cannot be written (%s), so new kernels are not kept. Set WARP_CACHE_PATH.",
            cache,
            error.strerror,
        )
        wp.config.kernel_cache_dir = str(spare)
        with native_output_to_log():
            wp.init()
        for path in _products(cache, "wp_*"):
            copy = Path(wp.config.kernel_cache_dir, path.relative_to(cache))
            copy.parent.mkdir(exist_ok=True)
            with contextlib.suppress(OSError):
                shutil.copyfile(path, copy)


@contextlib.contextmanager
def checked_cache(*patterns: str) -> Iterator[None]:
    """Around the loading of the modules whose folders match. A damaged one could crash, so it is compiled again."""
    cache = Path(wp.config.kernel_cache_dir)
    for path in _products(cache, *patterns):
        with contextlib.suppress(FileNotFoundError):  # another process is at work here
            if not _is_whole(path):
                logger.warning("%s is damaged, and is compiled again.", path)
                shutil.rmtree(path.parent, ignore_errors=True)
    yield
    for path in _products(cache, *patterns):
        with contextlib.suppress(OSError):
            if path.suffix != ".meta" and not _seal_of(path).exists():  # another device's build rewrites it
                _seal_of(path).write_text(_checksum(path.read_bytes()))


def _products(cache: Path, *patterns: str) -> list[Path]:
    # Path.glob would raise if another process removed a folder meanwhile.
    found = (cache / name for each in patterns for name in glob.glob(f"{each}/*", root_dir=cache))  # noqa: PTH207
    return [path for path in found if path.suffix in _PRODUCTS and not _BEING_BUILT.search(path.parent.name)]


def _seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def _checksum(contents: bytes) -> str:
    return f"{zlib.crc32(contents):08x}"


def _is_whole(path: Path) -> bool:
    contents = path.read_bytes()
    if _seal_of(path).exists() and (seal := _seal_of(path).read_bytes()):
        return seal == _checksum(contents).encode()
    # Its writer died before sealing it, or was not isogym. Each format shows whether it was cut short.
    try:
        if path.suffix == ".meta":
            return json.loads(contents) is not None
        if contents.startswith(b"\x7fELF"):
            table, size, count = struct.unpack_from("<Q10xHH", contents, 0x28)
            return table + size * count <= len(contents)
    except (ValueError, struct.error):
        return False
    return contents.rstrip(b"\0 \n").endswith(b"}") if path.suffix == ".ptx" else any(contents[:4])
