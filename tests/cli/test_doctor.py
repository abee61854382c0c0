import dataclasses
import json
from importlib.metadata import distributions

import pytest

from isogym.cli import main
from isogym.measure.gpus import CudaSetup
from isogym.measure.packages import package_clashes

H100 = CudaSetup((13, 0), {"H100": (9, 0)}, (13, 0), (7, 5), (13, 4), (7, 5))


def test_the_doctor_runs_what_it_can_and_explains_the_rest(tmp_path):
    assert main(["doctor", "--physics", "fused", "isaacsim_physx", "--json", str(tmp_path / "health.json")]) == 0
    on_cpu = {
        each["physics"]: each for each in json.loads((tmp_path / "health.json").read_text()) if each["device"] == "cpu"
    }
    assert on_cpu["fused"]["status"] == "ok"
    assert on_cpu["isaacsim_physx"]["status"] == "unavailable" and "ovphysx" in on_cpu["isaacsim_physx"]["advice"]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({}, []),
        ({"driver": (12, 8), "torch_cuda": (12, 9)}, ["this Warp. Install a driver for CUDA 13 (R580"]),
        ({"driver": (12, 2), "gpus": {}}, ["this torch", "this Warp", "Newton"]),
        ({"driver": None, "gpus": {}}, ["No NVIDIA driver"]),
        ({"torch_cuda": None, "torch_capability": None}, ["torch has no CUDA"]),
        ({"gpus": {"H100": (9, 0), "T4": (7, 5)}}, ["T4 has compute capability 7.5, which is too old for Triton"]),
        ({"gpus": {"V100": (7, 0)}}, ["this torch", "isogym's kernels", "Triton"]),
        ({"fused_runner_lacks": "a C compiler"}, ["a C compiler"]),
    ],
)
def test_each_library_for_which_a_driver_or_gpu_is_too_old_is_named(changes, named):
    for message, words in zip(dataclasses.replace(H100, **changes).advice(), named, strict=True):
        assert words in message


def install(site, name, version, contents=None, needs=()):
    """As pip leaves a wheel, whose one file is `mujoco/__init__.py`."""
    (info := site / f"{name.replace('-', '_')}-{version}.dist-info").mkdir()
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in needs)]
    (info / "METADATA").write_text("\n".join(lines))
    if contents:
        (site / "mujoco").mkdir(exist_ok=True)
        (site / "mujoco/__init__.py").write_text(contents)
        (info / "RECORD").write_text(f"mujoco/__init__.py,sha256={contents},1\n")


@pytest.mark.parametrize(
    ("core", "other", "advice"),
    [
        ("4.1.0", None, None),
        ("4.1.0", "4.1.0", None),
        ("4.2.0", "4.2.0", 'came with mujoco 4.2.0. Run: pip install "mujoco-core<4.2,>=4.1" "mujoco<4.2,>=4.1"'),
        ("4.1.0", "3.17.0", "pip uninstall mujoco, and then: pip install --force-reinstall"),
        (None, "3.17.0", "mujoco-core is missing"),
    ],
)
def test_a_mujoco_beside_isogym_is_named_where_it_clashes(core, other, advice, tmp_path):
    install(tmp_path, "isogym", "0.1.0", needs=["mujoco-core<4.2,>=4.1", 'newton==1.9.0; extra == "newton"'])
    for name, version in (("mujoco-core", core), ("mujoco", other)):
        if version:
            install(tmp_path, name, version, contents=version)
    clashes = package_clashes(distributions(path=[str(tmp_path)]))
    assert [advice in each for each in clashes] == ([True] if advice else [])
    if not advice:
        (tmp_path / "mujoco/__init__.py").unlink()
        assert "has lost mujoco/__init__.py" in package_clashes(distributions(path=[str(tmp_path)]))[0]
