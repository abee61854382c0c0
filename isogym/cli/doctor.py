"""`isogym doctor`."""

import dataclasses
import itertools
import platform
from dataclasses import dataclass
from pathlib import Path

from isogym.cli.common import refuse_tokens, require_writable, write_json


@dataclass
class Doctor:
    """Check the installed packages, the driver and the GPUs, and step Cartpole on each backend and device.

    It says how to mend what it finds. The exit status is 1 if packages clash, or a backend that is installed fails.
    """

    physics: tuple[str, ...] = ()
    """By default, every backend."""
    quick: bool = False
    """Check only what is installed. A first step on Newton compiles for minutes."""
    json: Path | None = None
    """Write the results here."""

    def run(self, tokens: list[str]) -> int:
        refuse_tokens("doctor", tokens)
        require_writable(self.json)
        from isogym.measure.packages import package_clashes

        for clash in (clashes := package_clashes()):  # ahead of the imports, which one of them may break
            print(clash, flush=True)

        from isogym.agents.runs import versions
        from isogym.errors import unknown_name
        from isogym.measure.health import check_backend, cuda_advice, devices
        from isogym.sim import physics_names

        for name in set(self.physics) - set(physics_names()):
            raise unknown_name("physics", name, physics_names())
        print(f"Python {platform.python_version()},", ", ".join(map(" ".join, versions().items())))
        print("Devices:", ", ".join(f"{name} ({text})" for name, text in devices().items()))
        if advice := cuda_advice():
            print(advice)
        results = []
        for name, device in itertools.product(self.physics or physics_names(), devices()):
            results.append(health := check_backend(name, device, run=not self.quick))
            print(f"{name:<16} {device:<7} {health.status:<12} {health.advice}".rstrip(), flush=True)
        write_json(self.json, [dataclasses.asdict(each) for each in results])
        return int(bool(clashes) or any(each.status == "failed" for each in results))
