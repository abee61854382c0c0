import importlib

import numpy as np
import pytest
import torch
from pxr import Usd, UsdGeom


def test_buffers_follow_a_list_for_each_row(lab3, device):
    from isaaclab.utils import CircularBuffer, DelayBuffer

    rng, lags = np.random.default_rng(0), [0, 1, 3, 2]
    history, delay, rows = CircularBuffer(3, 4, device), DelayBuffer(3, 4, device), [[] for _ in lags]
    delay.set_time_lag(torch.tensor(lags))
    for _ in range(30):
        frame = torch.tensor(rng.normal(size=(4, 2)), device=device)
        with torch.inference_mode():
            history.append(frame)
            late = delay.compute(frame)
        for row, (seen, lag) in enumerate(zip(rows, lags, strict=True)):
            seen.append(frame[row].tolist())
            assert late[row].tolist() == seen[max(len(seen) - 1 - lag, 0)]
            assert history.buffer[row].tolist() == ([seen[0]] * 3 + seen)[-3:]
        done = np.flatnonzero(rng.random(4) < 0.2)
        history.reset(torch.tensor(done, device=device))
        delay.reset(done.tolist())
        rows = [[] if row in done else seen for row, seen in enumerate(rows)]
    with pytest.raises(ValueError, match="from 0 to the history length, 3"):
        delay.set_time_lag(torch.tensor([4]), [0])


def test_names_match_one_key_each(lab3):
    from isaaclab.utils.string import resolve_matching_names, resolve_matching_names_values

    names = ["a1", "b1", "a2"]
    assert resolve_matching_names(["b.", "a."], names, preserve_order=True) == ([1, 0, 2], ["b1", "a1", "a2"])
    assert resolve_matching_names_values({"a.": 1, "c": 2}, names, strict=False) == ([0, 2], ["a1", "a2"], [1, 1])
    with pytest.raises(ValueError, match="'a1' matches both"):
        resolve_matching_names(["a.", ".1"], names)
    with pytest.raises(ValueError, match="Nothing matches 'c'"):
        resolve_matching_names(["a.", "c"], names)


def test_text_may_not_run_code_as_a_lambda(lab3):
    from isaaclab.utils.string import string_to_callable

    assert string_to_callable("lambda x: 2 * x")(3) == 6
    with pytest.raises(ValueError, match="may not call"):
        string_to_callable("lambda x=print(1): x")


def test_cfgs_are_dumped_and_read_back(lab, tmp_path):
    from isaaclab.controllers import DifferentialIKControllerCfg
    from isaaclab.devices import Se3KeyboardCfg
    from isaaclab.utils import io

    cfg = DifferentialIKControllerCfg(command_type="pose", ik_method="dls", ik_params={"ids": slice(2), "at": (1, 2)})
    io.dump_yaml(str(tmp_path / "params/env"), cfg)
    assert io.load_yaml(tmp_path / "params/env.yaml") == cfg.to_dict()
    io.dump_pickle(str(tmp_path / "env.pkl"), [cfg, Se3KeyboardCfg(pos_sensitivity=2)])
    read = io.load_pickle(tmp_path / "env.pkl")
    assert read[0] == cfg and read[1].pos_sensitivity == 2


def test_a_package_exports_what_its_stub_lists(lab3, tmp_path, monkeypatch):
    (package := tmp_path / "stubbed_terms").mkdir()
    (package / "__init__.py").write_text("from isaaclab.utils.module import lazy_export\nlazy_export()")
    (package / "__init__.pyi").write_text("from .good import one\nfrom .bad import two\nfrom math import *")
    (package / "good.py").write_text("one = 1")
    (package / "bad.py").write_text("raise KeyError('loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    terms = importlib.import_module("stubbed_terms")
    assert (terms.one, terms.sqrt(4), terms.__all__, hasattr(terms, "three")) == (1, 2, ["one", "two"], False)
    with pytest.raises(KeyError, match="loaded"):
        terms.two()


def test_interpolation_is_numpys(lab3):
    from isaaclab.utils import LinearInterpolation

    x, y, at = torch.tensor([0.0, 1, 3]), torch.tensor([2.0, -1, 5]), torch.linspace(-1, 4, 21)
    assert LinearInterpolation(x, y, "cpu").compute(at).numpy() == pytest.approx(np.interp(at, x, y))


def test_rays_hit_a_mesh_made_from_a_usd_shape(lab3, device):
    from isaaclab.utils.mesh import create_trimesh_from_geom_shape
    from isaaclab.utils.warp import convert_to_warp_mesh, raycast_mesh

    stage = Usd.Stage.CreateInMemory()
    cylinder = UsdGeom.Cylinder.Define(stage, "/cylinder")
    cylinder.CreateAxisAttr("X")
    cylinder.CreateHeightAttr(6.0)
    shape = create_trimesh_from_geom_shape(cylinder.GetPrim())
    starts = torch.tensor([[[5.0, 0.1, 0.2], [5.0, 2.0, 0.0]]], device=device)
    directions = torch.tensor([-1.0, 0, 0], device=device).expand_as(starts)
    mesh = convert_to_warp_mesh(shape.vertices, shape.faces, device)
    hits, distances, _, _ = raycast_mesh(starts, directions, mesh, return_distance=True)
    assert distances[0].tolist() == pytest.approx([2, np.inf]) and hits[0, 0].tolist() == pytest.approx([3, 0.1, 0.2])


def test_stacked_frames_are_centred_channel_by_channel(lab3):
    from isaaclab.utils.images import CameraFrameStack, normalize_rgb

    frames = torch.randint(0, 256, (2, 1, 4, 5, 3), dtype=torch.uint8)
    stack = CameraFrameStack(1, "cpu", frame_stack=2, channel_first=True)
    stacked = [stack(frame, normalize_rgb) for frame in frames][-1]
    green = frames[1, 0, :, :, 1].numpy() / 255
    assert stacked.shape == (1, 6, 4, 5) and stacked[0, 4].numpy() == pytest.approx(green - green.mean(), abs=1e-6)
