import importlib.util
import subprocess
import sys

import pytest

import isogym.isaaclab
from isogym.errors import ConfigError, LifecycleError, UnsupportedError
from isogym.isaaclab import modules, notices, versions


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_only_install_hides_a_real_isaac_lab(tmp_path):
    write(tmp_path, {"isaaclab/__init__.py": "REAL = True"})
    script = "import isogym.isaaclab, isaaclab; print(isaaclab.REAL); isogym.isaaclab.install('3.0')"
    command = [sys.executable, "-c", f"import sys; sys.path.append(sys.argv[1]); {script}", str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "True\n" and "The real isaaclab is already imported" in result.stderr


@pytest.mark.parametrize("version, inside", [("3.0.1", "{}"), ("2.0", "isaaclab/source/{0}/{0}")])
def test_tasks_and_robots_come_from_the_users_copy(lab_installed, tmp_path, monkeypatch, version, inside):
    packages = {
        "isaaclab_tasks": "from isaaclab_assets.robots import MINE",
        "isaaclab_assets": "",
        "isaaclab_rl": "1/0",
    }
    write(tmp_path, {f"{inside.format(name)}/__init__.py": text for name, text in packages.items()})
    write(tmp_path, {"isaaclab/__init__.py": "1/0", f"{inside.format('isaaclab_assets')}/robots.py": "MINE = 7"})
    with lab_installed(version):
        with pytest.raises(ModuleNotFoundError, match="your own copy"):
            importlib.import_module("isaaclab_tasks")
        monkeypatch.syspath_prepend(tmp_path)
        assert importlib.import_module("isaaclab_tasks").MINE == 7
        assert importlib.import_module("isaaclab_rl").__spec__.origin == "isogym"


@pytest.mark.parametrize("real, warned", [("2.3.2", "3.0"), ("0.36.21", "3.0"), ("3.0.0", "2.x")])
def test_a_real_isaac_lab_of_the_other_version_is_pointed_out(
    lab_installed, tmp_path, monkeypatch, caplog, real, warned
):
    write(tmp_path, {f"isaaclab-{real}.dist-info/METADATA": f"Name: isaaclab\nVersion: {real}\n"})
    monkeypatch.syspath_prepend(tmp_path)
    for version in ("3.0", "2.x"):
        caplog.clear()
        with lab_installed(version):
            assert ("quaternions are in another order" in caplog.text) == (version == warned)


def test_2x_never_takes_3_0s_packages_from_a_real_copy(lab2, tmp_path, monkeypatch):
    write(tmp_path, {"isaaclab_physx/__init__.py": ""})
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="Choose version 3.0"):
        importlib.import_module("isaaclab_physx")


def test_2x_passes_on_what_its_term_modules_import(lab):
    starred = {}
    exec("from isaaclab.envs.mdp import *", starred)
    assert [name in starred for name in ("torch", "SceneEntityCfg", "math_utils")] == [lab == "2.x"] * 3


def test_every_package_has_advice_for_a_name_that_it_lacks(lab3):
    for package in modules.PACKAGES:
        with pytest.raises(ModuleNotFoundError, match=r"has no 'nothing'. \w.{20}"):
            exec(f"from {package} import nothing")
    with pytest.raises(ImportError, match="h5py"):
        exec("from isaaclab.utils.datasets import EpisodeData")


def test_a_relative_asset_map_outlasts_a_change_of_directory(lab_installed, tmp_path, monkeypatch):
    write(tmp_path, {"map.toml": '"arm.usd" = "mine/arm.urdf"', "mine/arm.urdf": ""})
    monkeypatch.chdir(tmp_path)
    with lab_installed("3.0", "map.toml"):
        from isaaclab.utils.assets import retrieve_file_path

        monkeypatch.chdir("mine")
        assert retrieve_file_path("https://example.invalid/arm.usd") == str(tmp_path / "mine/arm.urdf")


def test_a_function_is_loaded_from_a_folder_whose_name_is_no_identifier(lab2, tmp_path, monkeypatch):
    from isaaclab.utils import string_to_callable

    write(tmp_path, {"29dof/terms.py": "def seven(): return 7"})
    monkeypatch.syspath_prepend(tmp_path)
    assert string_to_callable("29dof.terms:seven")() == 7


def test_a_project_can_ask_whether_a_module_exists(lab):
    assert (importlib.util.find_spec("isaaclab_newton") is None) == (lab == "2.x")
    assert [importlib.util.find_spec(name) for name in ("isaaclab_tasks", "isaaclab.utils.nothing")] == [None, None]


def test_a_process_has_one_version(lab3):
    isogym.isaaclab.install("3.0.0")
    with pytest.raises(LifecycleError, match="3.0 is already installed"):
        isogym.isaaclab.install("2.x")
    for bad in ("1.4", "2.4", "3", 3.0):
        with pytest.raises(ConfigError, match="Unknown Isaac Lab version"):
            isogym.isaaclab.install(bad)


@pytest.mark.parametrize("version, expected", [("2.1", False), ("2.3", True), ("3.0", True), ("2.x", "either")])
def test_an_exact_version_settles_a_conflict(lab_installed, version, expected):
    with lab_installed(version):
        assert versions.at_least("2.2", plain="either") == expected
        assert versions.at_least("2.0", plain=False) and versions.at_least("3.0") != versions.is_2x()


def test_deep_paths_and_star_imports_give_the_same_objects(lab):
    import isaaclab.utils.configclass
    from isaaclab.utils.buffers.delay_buffer import DelayBuffer
    from isaaclab.utils.configclass import configclass

    starred = {}
    exec("from isaaclab.utils.buffers import *", starred)
    assert starred["DelayBuffer"] is DelayBuffer is isaaclab.utils.DelayBuffer
    assert isaaclab.utils.configclass is configclass and isaaclab.utils.math.quat_mul.__name__ == "quat_mul"


def test_unknown_names_fail_with_advice(lab2):
    for name in ("isaaclab.utils.nothing", "isaaclab_newton", "isaaclab.utils.math.torch"):
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module(name)
    with pytest.raises(AttributeError, match="Did you mean 'quat_apply'"):
        importlib.import_module("isaaclab.utils.math").quat_aply()
    with pytest.raises(ImportError, match="Did you mean 'quat_apply'"):
        exec("from isaaclab.utils.math import quat_aply")
    with pytest.raises(ImportError, match="Use raycast_mesh"):
        exec("from isaaclab.utils.warp import raycast_single_mesh")
    with pytest.raises(ImportError, match="Kit does not run here"):
        importlib.import_module("omni.graph.core")
    with pytest.raises(UnsupportedError, match="get_context. Kit does not run here"):
        importlib.import_module("omni.usd").get_context()
    replicator = importlib.import_module("omni.replicator.core")
    replicator.set_global_seed(1)
    with pytest.raises(UnsupportedError, match="new_layer. Kit does not run here"):
        replicator.new_layer()


def test_every_provider_in_the_table_loads(lab):
    for name in filter(modules.is_served, modules.PROVIDERS):
        module = importlib.import_module(name)
        assert all(hasattr(module, each) for each in module.__all__), name


def test_what_has_no_meaning_is_listed_once_and_the_rest_is_refused(lab3, caplog):
    import carb
    from isaaclab.controllers.pink_ik import PinkIKControllerCfg
    from isaaclab.devices import DevicesCfg, Se3KeyboardCfg
    from isaaclab.markers import FRAME_MARKER_CFG, VisualizationMarkers

    for _ in range(2):
        DevicesCfg(devices={"keyboard": Se3KeyboardCfg(pos_sensitivity=0.05)}).validate()
        VisualizationMarkers(FRAME_MARKER_CFG.replace(prim_path="/Visuals/goal")).visualize(translations=None)
        carb.settings.get_settings().set("/rtx/shadows", False)
        notices.report()
    assert [caplog.text.count(name) for name in ("Se3KeyboardCfg", "VisualizationMarkers", "/rtx/shadows")] == [1, 1, 1]
    with pytest.raises(UnsupportedError, match="PinkIKControllerCfg. Use DifferentialIK"):
        DevicesCfg(devices={"arm": PinkIKControllerCfg(urdf_path="arm.urdf").replace(show=True)}).validate()
