"""A simulation with no scene, on which torch blocks run beside a plain-Python twin."""

import copy
from types import SimpleNamespace

import torch
import warp as wp

from isogym.envs.clock import StepClock
from isogym.sim import SimulationCfg, SimulationContext
from isogym.sim.capture import TorchBlock
from isogym.sim.cloner import ClonePlan

ENVS = 37


class Bench:
    """`function(state)` or `function(state, env_ids)` runs as a block on one state, and as it is on a copy."""

    def __init__(self, device, function, *, fuse=True, masked=False, **fields):
        self.sim = SimulationContext(SimulationCfg(device=device))
        self.sim.end_building()
        self.sim.set_clone_plan(ClonePlan.grid(ENVS, 0.0))
        self.sim.dispatcher.fuse_torch = fuse
        self.device, self.function, self._generator = self.sim.device, function, torch.Generator().manual_seed(0)
        with torch.device(self.device):
            # `y` has the env last in memory, as the engine's arrays do on CUDA.
            inputs = {"x": torch.zeros(ENVS, 6), "y": torch.zeros(4, ENVS, 3).movedim(1, 0), "out": torch.zeros(ENVS)}
        moved = {name: each.to(self.device) if torch.is_tensor(each) else each for name, each in fields.items()}
        self.state = SimpleNamespace(**inputs | moved)
        self.twin = copy.deepcopy(self.state)
        self.mask = self.sim.zeros(dtype=wp.bool) if masked else None
        state = self.state
        self.clock = StepClock(self.sim.zeros(dtype=wp.int32), self.sim.dispatcher)
        self.block = TorchBlock(
            self.sim.dispatcher, "rewards.mine", lambda *ids: function(state, *ids), step_counts=self.clock.nearby
        )

    def _issue(self):
        self.block.issue(where=self.mask)

    def change(self, function):
        function(self.state)
        function(self.twin)

    def step(self, count=1, compare=True, share=0.4):
        for _ in range(count):
            for name in "xy":
                values = torch.randn(getattr(self.state, name).shape, generator=self._generator)
                self.change(lambda state, name=name, values=values: getattr(state, name).copy_(values))
            if self.mask is not None:
                self.mask.torch.copy_(torch.rand(ENVS, generator=self._generator) < share)
            self.clock.write(self.clock.steps + 1)
            seed = int(torch.randint(1000, (), generator=self._generator))
            torch.manual_seed(seed)
            self.sim.dispatcher.replay(self._issue)
            if compare:
                torch.manual_seed(seed)
                if self.mask is None:
                    self.function(self.twin)
                elif self.mask.torch.any():
                    self.function(self.twin, self.mask.torch.nonzero()[:, 0])
                self.compare()
        return self

    def compare(self):
        for name, value in vars(self.twin).items():
            if isinstance(value, torch.Tensor | int | float):
                actual = getattr(self.state, name)
                torch.testing.assert_close(
                    actual, value, rtol=1e-4, atol=1e-5, equal_nan=True, msg=lambda text, name=name: f"{name}: {text}"
                )

    def obstacle(self):
        return self.sim.dispatcher.capture_obstacle(self._issue)
