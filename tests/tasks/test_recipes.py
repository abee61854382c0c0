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
