"""Choices that change the ray caster's speed and never its images. `benchmarks/cameras.py --tune` times the others."""

from dataclasses import dataclass


@dataclass
class Tuning:
    """They are read when a renderer starts, and when its step is recorded."""

    leaf_size: int = 4
    """The most triangles in a leaf of a mesh's hierarchy."""
    tile_width: int = 8
    """32 neighbouring threads take a tile this wide, so that their rays go much the same way. It divides 32."""
    pixels_among_primitives: int = 8
    """For each GPU thread. A pixel is so cheap here that starting a thread for each would cost as much."""
    pixels_among_meshes: int = 2
    block_among_meshes: int = 64
    """Threads of a CUDA block. A block waits for its slowest ray, so a small one wastes less. 0 is the default, 256."""


TUNING = Tuning()
