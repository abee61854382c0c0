"""From PhysX's orders, which are breadth-first or alphabetical, to the canonical ones. This needs no engine."""

import re
from collections.abc import Sequence


def number_in(name: str, prefix: str) -> int:
    """The index in a generated name or path: 12 for "env" in `/World/envs/env_12/robot_0`, 5 for `joint_3:2`."""
    ((number, axis),) = re.findall(rf"\b{prefix}_(\d+)(?::(\d))?", name)
    return int(number) + int(axis or 0)


def places(names: Sequence[str], prefix: str) -> list[int]:
    """For each index in turn, where the name with that index stands."""
    numbers = [number_in(name, prefix) for name in names]
    if sorted(numbers) != list(range(len(names))):
        raise RuntimeError(f"PhysX did not build every {prefix}: it has {sorted(numbers)}.")
    return sorted(range(len(names)), key=numbers.__getitem__)
