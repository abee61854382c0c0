"""Whether this machine's NVIDIA driver and GPUs are new enough for torch, Warp, Triton and Newton."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import torch
import warp as wp

from isogym.agents.rsl_rl.fused import LEAST_CAPABILITY, missing_tools

__all__ = ["CudaSetup"]

Version = tuple[int, int]
_FIRST_DRIVERS = {12: "R525", 13: "R580"}
"""The first series of NVIDIA's drivers for each major version of CUDA. A later minor version runs on it too."""
_CONDITIONAL_GRAPHS = (12, 4)
_OTHER_TORCH = "https://pytorch.org/get-started"
_OTHER_WARP = "a `+cu12` wheel of Warp, from https://github.com/NVIDIA/warp/releases"


@dataclass(frozen=True)
class CudaSetup:
    """What the driver and the GPUs offer, and what the installed libraries were built for.

    CUDA versions and compute capabilities are `(major, minor)`.
    """

    driver: Version | None
    """The newest CUDA that the driver runs. None without a driver."""
    gpus: Mapping[str, Version]
    """The compute capability of each GPU that torch or Warp can see, by name."""
    torch_cuda: Version | None
    """None in a build for the CPU alone."""
    torch_capability: Version | None
    """The least for which torch has kernels. None where it sees no GPU."""
    warp_cuda: Version | None
    warp_capability: Version | None
    """The least for which Warp compiles. isogym's own kernels use nothing newer."""
    fused_runner_lacks: str | None = None
    """Triton or a C compiler."""

    @classmethod
    def find(cls) -> Self:
        """This machine's."""
        gpus = {each.name: divmod(each.arch, 10) for each in wp.get_cuda_devices()}
        for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
            gpus[torch.cuda.get_device_name(index)] = torch.cuda.get_device_capability(index)
        major, _, minor = (torch.version.cuda or "").partition(".")
        # Such as "sm_90a" and "compute_120".
        built_for = [int("".join(filter(str.isdecimal, each))) for each in torch.cuda.get_arch_list() if major]
        return cls(
            driver=wp.get_cuda_driver_version(),
            gpus=gpus,
            torch_cuda=(int(major), int(minor)) if major else None,
            torch_capability=min((divmod(each, 10) for each in built_for), default=None),
            warp_cuda=wp.get_cuda_toolkit_version(),
            warp_capability=min((divmod(each, 10) for each in wp.get_cuda_supported_archs()), default=None),
            fused_runner_lacks=missing_tools(),
        )

    def advice(self) -> list[str]:
        """A message for each thing that keeps isogym off a GPU or slows it there, with what to do about it."""
        messages = [*self._on_builds(), *self._on_driver()]
        for name, capability in self.gpus.items():
            messages += self._on_gpu(name, capability)
        if self.gpus and self.fused_runner_lacks:
            messages.append(f"Without {self.fused_runner_lacks}, PPO trains with the slower captured runner.")
        return messages

    def _on_builds(self) -> Iterator[str]:
        if self.torch_cuda is None:
            yield f"This torch has no CUDA. With an NVIDIA GPU, install a CUDA build: {_OTHER_TORCH}"
        elif self.warp_cuda is None:
            yield "This Warp has no CUDA. Install the warp-lang of PyPI."

    def _on_driver(self) -> Iterator[str]:
        if self.driver is None:
            if self.torch_cuda and self.warp_cuda:
                needed = _driver_for(max(self.torch_cuda, self.warp_cuda))
                yield f"No NVIDIA driver or GPU was found. A GPU needs {needed}; check with nvidia-smi."
            return
        have = f"The NVIDIA driver runs CUDA {_text(self.driver)}, which is too old"
        builds = ("torch", self.torch_cuda, f"an older build: {_OTHER_TORCH}"), ("Warp", self.warp_cuda, _OTHER_WARP)
        for library, built_with, other in builds:
            if built_with and self.driver[0] < built_with[0]:
                yield f"{have} for this {library}. Install {_driver_for(built_with)}, or {other}"
        if self.driver < _CONDITIONAL_GRAPHS:
            yield f"{have} for Newton, whose graphs need {_text(_CONDITIONAL_GRAPHS)}."

    def _on_gpu(self, name: str, capability: Version) -> Iterator[str]:
        have = f"{name} has compute capability {_text(capability)}, which is too old"
        if self.torch_capability and capability < self.torch_capability:
            yield f"{have} for this torch: it needs {_text(self.torch_capability)}. See {_OTHER_TORCH}"
        if self.warp_capability and capability < self.warp_capability:
            yield f"{have} for this Warp, and so for isogym's kernels: they need {_text(self.warp_capability)}."
        if capability < LEAST_CAPABILITY:
            yield (
                f"{have} for Triton and for bfloat16, which need {_text(LEAST_CAPABILITY)}. "
                "PPO trains with the slower captured runner."
            )


def _text(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def _driver_for(cuda: Version) -> str:
    series = _FIRST_DRIVERS.get(cuda[0])
    return f"a driver for CUDA {cuda[0]}" + (f" ({series} or later)" if series else "")
