"""An entity that is another file or shape in each env, against closed forms and each asset's own model."""

import numpy as np
import pytest
import warp as wp

from isogym.assets import ArticulationCfg, RigidObjectCfg
from isogym.assets.state import ArticulationState, NominalValues
from isogym.backends.fused import FusedCfg
from isogym.configs import replace
from isogym.envs.mdp.events import randomize_rigid_body_mass
from isogym.errors import UnsupportedError
from isogym.math.device import RandomStream
from isogym.scene import InteractiveScene, InteractiveSceneCfg
from isogym.sensors import GridPatternCfg, OffsetCfg, RayCasterCfg
from isogym.sim import SimulationCfg, SimulationContext
from isogym.usd import CapsuleCfg, CuboidCfg, FileCfg, GroundPlaneCfg, MultiAssetCfg, RigidBodyPropertiesCfg, SphereCfg
from tests.backends.fused.detection.specimens import bodies
from tests.usd.test_importers import URDF, load

SHAPES = MultiAssetCfg([SphereCfg(0.1), CapsuleCfg(0.03, 0.2, "X"), SphereCfg(0.05)])


@wp.kernel
def double_masses(robot: ArticulationState, nominal: NominalValues, rng: RandomStream):
    env, body = wp.tid()
    randomize_rigid_body_mass(env, body, robot, nominal, rng, wp.vec2(2.0))


def test_each_env_rests_on_its_own_shape_with_its_own_mass_and_looks():
    at = RigidObjectCfg.InitialStateCfg
    table = CuboidCfg((1.0, 1.0, 0.2), rigid_props=RigidBodyPropertiesCfg(kinematic_enabled=True))
    entities = {
        "on_ground": RigidObjectCfg(spawn=SHAPES, init_state=at(pos=(2.0, 0.0, 0.12))),
        "on_table": RigidObjectCfg(spawn=SHAPES, init_state=at(pos=(0.0, 0.0, 0.22))),
        "table": table,
        "ground": GroundPlaneCfg(),
        "probe": RayCasterCfg(
            "{ENV_REGEX_NS}/table",
            offset=OffsetCfg(pos=(0.0, 0.0, 1.0)),
            pattern_cfg=GridPatternCfg(resolution=0.08, size=(0.16, 0.0)),
            mesh_prim_paths=["{ENV_REGEX_NS}/on_table"],
        ),
    }
    with SimulationContext(SimulationCfg(0.005, "cpu", physics=FusedCfg())) as sim:
        scene = InteractiveScene(InteractiveSceneCfg(num_envs=5, entities=entities))
        sim.reset()
        for _ in range(120):
            sim.step()
        radii = np.resize([0.1, 0.03, 0.05], 5)
        volumes = 4 / 3 * np.pi * radii**3 + np.pi * radii**2 * np.resize([0, 0.2, 0], 5)
        for name, floor in (("on_ground", 0.0), ("on_table", 0.1)):
            assert scene[name].data.root_pose.numpy()[:, 2] == pytest.approx(floor + radii, abs=1e-3)
            assert scene[name].data.body_mass.numpy()[:, 0] == pytest.approx(1000 * volumes, rel=1e-4)
        scene.update(0.005)
        beside = np.resize([0.26, 0.16, np.nan], 5)  # 8 cm from the middle, where the small ball is missed
        heights = np.nan_to_num(scene["probe"].data.ray_hits_w.numpy()[..., 2], posinf=np.nan, neginf=np.nan)
        assert heights[:, 1] == pytest.approx(0.1 + 2 * radii, abs=2e-3)
        assert heights[:, 0] == pytest.approx(beside, abs=2e-3, nan_ok=True)
        for env, radius in enumerate(radii):
            seen = [each.size[0] for each in sim.render_context.visuals if each.is_in(env) and each.body == 0]
            assert seen == pytest.approx([radius])


def test_robots_keep_their_own_values_in_any_order_and_another_tree_is_refused(tmp_path):
    texts = (
        URDF,
        URDF.replace('value=".5"', 'value="4"').replace('upper="2"', 'upper="1.5"'),
        URDF.replace('type="prismatic"', 'type="revolute"'),
    )
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.urdf").write_text(text, encoding="utf-8")
    files = [FileCfg(tmp_path / f"{number}.urdf") for number in range(3)]
    robot = ArticulationCfg(spawn=MultiAssetCfg(files[:2]), joint_order=["rail", "hinge"])
    with bodies({"robot": robot}, 4) as sim:
        data = sim.articulations[0].data
        for env in range(4):
            own = load(files[env % 2].path)
            assert data.body_mass.numpy()[env] == pytest.approx([each.mass for each in own.bodies])
            assert data.joint_pos_limits.numpy()[env, 1] == pytest.approx(own.joints[0].limits)
        before, rng = data.body_mass.numpy().copy(), RandomStream()
        rng.key, rng.draws = (sim.zeros(dtype=wp.int64).warp for _ in range(2))
        wp.launch(double_masses, data.body_mass.numpy().shape, [data.state, data.nominal, rng], device="cpu")
        assert data.body_mass.numpy() == pytest.approx(2 * before)
    other, message = replace(robot, spawn=MultiAssetCfg(files[::2])), r"2.urdf must have .*kind of its joint 'rail'"
    with pytest.raises(UnsupportedError, match=message), bodies({"robot": other}, 4):
        pass
