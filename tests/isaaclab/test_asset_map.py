"""Which file stands for a path, from maps as users save them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isogym.errors import ConfigError

CLOUD = "https://cloud/Isaac/Robots/Dog/dog.usd"
MAP = '# Our robots\n"Dog/dog.usd" = { path = "robots/dög 2.urdf", keep_links = [".*_foot"] }\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots" / "dög 2.urdf").touch()
    return tmp_path


@pytest.fixture
def resolve(lab_installed):
    def resolved(asset_map, path=CLOUD):
        with lab_installed("3.0", asset_map):
            from isogym.isaaclab.asset_map import resolve_asset

            return resolve_asset(path)

    return resolved


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.toml", MAP),
        ("map.toml", "\ufeff" + MAP.replace("\n", "\r\n")),
        ("map.toml", MAP.replace("/", "\\").replace('"', "'")),
        ("map.toml", MAP.replace("/", "\\\\")),
        ("map.toml", '["Dog/dog.usd"]\npath = "./robots/dög 2.urdf"\nkeep_links = [".*_foot"]'),
        (
            "MAP.JSON",
            "\ufeff" + json.dumps({"Dog\\dog.usd": {"path": "robots\\dög 2.urdf", "keep_links": [".*_foot"]}}),
        ),
    ],
)
def test_a_map_reads_alike_however_it_was_saved(resolve, folder, name, text):
    (folder / name).write_bytes(text.encode())
    source = resolve(folder / name)
    assert (Path(source.path), source.keep_links) == (folder / "robots" / "dög 2.urdf", [".*_foot"])


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("map.toml", MAP.encode("utf-16"), "not UTF-8"),
        ("map.toml", MAP.encode("cp1252"), "not UTF-8"),
        ("map.toml", rb'"dog.usd" = "C:\Users\dog.urdf"', "line 1.*backslash"),
        ("map.toml", rb'"dog.usd" = "robots\new.urdf"', "backslash"),
        ("map.toml", b'dog.usd = "dog.urdf"', "goes in quotes"),
        ("map.toml", b'Dog/dog.usd = "dog.urdf"', "line 1.*in double quotes"),
        ("map.toml", b'"dog.usd" = { path = "a", keep_link = [] }', "Did you mean 'keep_links'"),
        ("map.toml", b'"dog.usd" = { path = "a", keep_links = "foot" }', "a list of strings"),
        ("map.toml", b'"dog.usd" = { path = "a", stiffness = { hip = "4" } }', "a table of numbers"),
        ("map.toml", b'"dog.usd" = { path = "a", damping = { hip = nan } }', "damping must be finite"),
        ("map.toml", b'"dog.usd" = "gone.urdf"', r"gone\.urdf for https.*no such file"),
        ("map.toml", b'"dog.usd" = "isogym:go2"', "Did you mean 'go1'"),
        ("map.json", b'{"dog.usd": "a", "dog.usd": "b"}', "given twice"),
        ("map.json", rb'{"Dog/dog.usd": "a", "Dog\\dog.usd": "b"}', "only in their slashes"),
        ("map.json", b'["dog.usd"]', "is a dict"),
    ],
)
def test_a_wrong_map_names_the_cause(resolve, folder, name, contents, cause):
    (folder / name).write_bytes(contents)
    with pytest.raises(ConfigError, match=cause):
        resolve(folder / name)


def test_a_map_that_does_not_exist_is_named(resolve, folder):
    with pytest.raises(ConfigError, match=r"absent\.toml: No such file"):
        resolve(folder / "absent.toml")


def test_the_longest_key_wins_and_a_folder_serves_all_under_it(resolve, folder):
    file = folder / "robots" / "dög 2.urdf"
    assert resolve({"dog.usd": "", "Dog/dog.usd": file, "Cat/dog.usd": ""}).path == str(file)
    assert resolve({"Isaac": folder}, "omniverse://host/Isaac/robots/dög 2.urdf").path == str(file)
    with pytest.raises(FileNotFoundError):
        resolve({"og.usd": file})


def test_the_users_map_comes_before_a_file_and_a_file_before_a_shipped_robot(resolve, tmp_path):
    (ant := tmp_path / "Ant" / "ant.usd").parent.mkdir()
    assert resolve({}, ant).path.endswith("ant.usda")
    ant.touch()
    assert resolve({}, ant).path == str(ant)
    assert resolve({"ant.usd": "isogym:go1"}, ant).path.endswith("go1.usda")


def test_a_substitute_is_logged_once(resolve, folder, caplog):
    for _ in range(2):
        resolve({"dog.usd": folder / "robots" / "dög 2.urdf"})
    assert caplog.text.count(f"dög 2.urdf stands in for {CLOUD}") == 1


def test_the_line_that_a_miss_suggests_maps_the_path(lab3, tmp_path):
    from isogym.isaaclab import install
    from isogym.isaaclab.asset_map import find_asset, resolve_asset

    @given(st.lists(st.text("aZ9 .\"'#=[é🐕", min_size=1, max_size=6), min_size=1, max_size=3))
    def check(parts):
        path = f"https://cloud/{'/'.join(parts)}.usd"
        install("3.0", {})
        with pytest.raises(FileNotFoundError) as miss:
            resolve_asset(path)
        (tmp_path / "map.toml").write_text(str(miss.value).splitlines()[1], encoding="utf-8")
        install("3.0", tmp_path / "map.toml")
        assert find_asset(path).path == str(tmp_path / "path/to/your" / f"{parts[-1]}.usd")

    check()
