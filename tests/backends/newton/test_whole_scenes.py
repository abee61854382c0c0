"""Another asset in each env, and contact pairs that Newton's own pipeline finds, against C MuJoCo."""

import copy

import mujoco
import numpy as np
import pytest

from isogym.assets import ArticulationCfg
from isogym.scene import InteractiveScene, InteractiveSceneCfg, file_cfgs
from isogym.sensors import ContactSensorCfg
from isogym.sim import SimulationContext
from isogym.testing.oracle.twins import Twin, converged_model, draw_states
from isogym.testing.rig import NUM_ENVS
from isogym.testing.scenery import groove
from isogym.usd import FileCfg, GroundPlaneCfg, MultiAssetCfg
from tests.assets.test_families import CRAB, SIZES

SHELL = '<body name="shell" pos="-{lower} 0 -.03" euler="0 0 {twist}"><geom pos="{offset} 0 0"/></body>'
PAIR = (
    '<contact><pair geom1="claw" geom2="rod" condim="4" friction=".2 .2 .01" solref=".03 .7" margin=".02"/></contact>'
)


@pytest.mark.parametrize("by_newton", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_each_env_steps_as_mujoco_does_with_its_own_file_and_its_pair(by_newton, tmp_path, device):
    """A terrain, a concave mesh or continuous collision has Newton's pipeline find the contacts."""
    text, paths = (
        CRAB.replace('<body name="upper"', SHELL + '<body name="upper"').replace("<tendon>", PAIR + "<tendon>"),
        [],
    )
    text = text.replace("<geom/>", '<geom name="claw"/>').replace('<geom pos="{claw}', '<geom name="rod" pos="{claw}')
    for number, sizes in enumerate(SIZES):
        paths.append(tmp_path / f"{number}.xml")
        paths[-1].write_text(text.format(**sizes), encoding="utf-8")
    models = [converged_model(paths[env % 3]) for env in range(NUM_ENVS)]
    states = [draw_states(model, 1, seed=env, steps=6)[0] for env, model in enumerate(models)]
    robot = ArticulationCfg(spawn=MultiAssetCfg([FileCfg(path, conventions="mujoco") for path in paths]))
    entities = {"robot": robot, "ground": GroundPlaneCfg(), "touch": ContactSensorCfg("{ENV_REGEX_NS}/robot")}
    cfg = file_cfgs(paths[0], physics="newton_mjwarp", device=device)[0]
    if by_newton:
        entities["groove"] = groove(tmp_path).replace(init_state=ArticulationCfg.InitialStateCfg(pos=(3.0, 0.0, 1.0)))
    with SimulationContext(cfg) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=NUM_ENVS, entities=entities))
        sim.reset()
        (twin := Twin(scene, models[0])).write(states)
        (qpos, qvel), ends = twin.state(), [copy.copy(each) for each in states]
        sim.step()
        scene.update(cfg.dt)
        for env, (model, own) in enumerate(zip(models, ends, strict=True)):
            own.qpos, own.qvel = qpos[env], qvel[env]
            mujoco.mj_step(model, own)
            assert np.abs(twin.state()[1][env] - own.qvel).max() < 1e-3 * np.abs(own.qvel - qvel[env]).max()
            on_ground = scene["touch"].data.net_forces_w.numpy()[env].sum(0)[2]
            normals = own.efc_force[[each.efc_address for each in own.contact if not each.geom1]]
            assert on_ground == pytest.approx(normals.sum(), rel=0.01, abs=0.05)
        assert {env % 3 for env, own in enumerate(ends) if 4 in own.contact.dim} == {0, 1, 2}
