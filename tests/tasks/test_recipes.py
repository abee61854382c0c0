"""The shipped tasks' tuned settings."""

import pytest

import isogym
from isogym.configs import to_dict
from isogym.tasks.launch import Launch
from isogym.tasks.registry import recipes_of

TUNED = [task for task in isogym.list_tasks() if "gpu" in recipes_of(task)]


@pytest.mark.parametrize("task", TUNED)
@pytest.mark.parametrize(("device", "recipe"), [("cpu", "cpu"), ("cuda:0", "gpu")])
def test_a_recipe_is_its_devices_default_and_changes_nothing_of_the_env_but_its_size(task, device, recipe):
    launch = Launch(task, device="cpu").tuned_for(device)
    agent = launch.agent_cfg()
    assert launch.recipe == recipe
    assert agent.goal == isogym.load_agent_cfg(task).goal
    assert to_dict(launch.env_cfg()) == to_dict(Launch(task, device="cpu", num_envs=agent.num_envs).env_cfg())


def test_a_number_of_envs_that_is_asked_for_overrules_the_recipes():
    launch = Launch("Velocity-Flat-G1-v0", device="cpu")
    for asked in (launch.changed(num_envs=7), launch.with_tokens(["env.scene.num_envs=7"])):
        assert asked.tuned_for("cpu").env_cfg().scene.num_envs == 7


@pytest.mark.parametrize(("files", "recipe"), [(7, "gpu"), (8, "many")])
def test_tracking_many_clips_takes_their_recipe_unless_another_is_asked_for(tmp_path, files, recipe):
    for name in ["fall.csv", "notes.txt", *(f"{index}.csv" for index in range(files))]:
        (tmp_path / name).touch()
    clips = [f"env.commands.motion.clips.{each}" for each in (f"path={str(tmp_path)!r}", "exclude=['fall*']")]
    launch = Launch("Tracking-G1-v0", device="cpu").with_tokens(clips)
    assert [launch.tuned_for(device).recipe for device in ("cuda:0", "cpu")] == [recipe, "cpu"]
    assert launch.changed(recipe="gpu").tuned_for("cuda:0").recipe == "gpu"
