"""Whole robots: their shapes are placed and culled as C MuJoCo finds them, however the work is split."""

import itertools

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from isogym.assets import ArticulationCfg
from isogym.backends.fused.detection import pairs, walks
from isogym.usd import FileCfg, GroundPlaneCfg
from tests.backends.fused.detection.specimens import bodies, ground_detection, hits_of, pair_detection, shapes_of

COUNT = 24
JOINTS = (["hinge"], ["ball"], ["slide"], [], ["hinge", "hinge"], ["slide", "hinge"])


def random_body(rng, name, depth, joints):
    def numbers(values):
        return " ".join(map(str, values))

    def place(spread):
        return f'pos="{numbers(rng.uniform(-spread, spread, 3))}" quat="{numbers(rng.normal(size=4))}"'

    for index in range(rng.integers(1, 4)):
        kind, sizes = rng.choice(["sphere", "capsule", "box", "cylinder"]), numbers(rng.uniform(0.02, 0.06, 3))
        joints += f'<geom name="{name}_shape{index}" type="{kind}" size="{sizes}" {place(0.06)}/>'
    children = ""
    for child in (f"{name}_{index}" for index in range(2 if depth else 0)):
        own = "".join(
            f'<joint name="{child}_joint{index}" type="{kind}" axis="{numbers(rng.normal(size=3))}" pos="0.02 0 0.01"/>'
            for index, kind in enumerate(JOINTS[rng.integers(len(JOINTS))])
        )
        children += random_body(rng, child, depth - 1, own)
    return f'<body name="{name}" {place(0.2)}>{joints}{children}</body>'


class Robots:
    """Two random trees that touch themselves, each other and the ground, here and in MuJoCo."""

    def __init__(self, folder, seed):
        self.rng, self.entities = np.random.default_rng(seed), {"ground": GroundPlaneCfg()}
        trees = [random_body(self.rng, name, depth, "<freejoint/>") for name, depth in (("a", 3), ("b", 2))]
        for name, tree in zip("ab", trees, strict=True):
            (folder / f"{name}.xml").write_text(f"<mujoco><worldbody>{tree}</worldbody></mujoco>")
            self.entities[name] = ArticulationCfg(spawn=FileCfg(folder / f"{name}.xml", self_collision=True))
        world = f'<worldbody><geom type="plane" size="0 0 1"/>{"".join(trees)}</worldbody>'
        self.model = mujoco.MjModel.from_xml_string(f'<mujoco><option ccd_tolerance="1e-9"/>{world}</mujoco>')
        self.states = [mujoco.MjData(self.model) for _ in range(COUNT)]

    def scatter(self, sim):
        for env, data in enumerate(self.states):
            for name, robot in zip("ab", sim.articulations, strict=True):
                root, turn = self.rng.uniform(-0.2, 0.2, 3), Rotation.random(rng=self.rng)
                robot.state.root_pose.numpy()[env] = [*root, *turn.as_quat()]
                positions = robot.state.joint_pos.numpy()[env]
                positions[:] = self.rng.uniform(-1, 1, len(positions))
                positions[[joint.kind == "prismatic" for joint in robot.model.joints]] *= 0.1
                first = self.model.body(name).jntadr[0]
                qpos, left = [*root, *turn.as_quat(scalar_first=True)], list(positions)
                for kind in self.model.jnt_type[first + 1 :]:
                    if left and kind == mujoco.mjtJoint.mjJNT_BALL:
                        qpos += list(Rotation.from_rotvec([left.pop(0) for _ in range(3)]).as_quat(scalar_first=True))
                    elif left:
                        qpos.append(left.pop(0))
                data.qpos[self.model.jnt_qposadr[first] :][: len(qpos)] = qpos
            mujoco.mj_kinematics(self.model, data)
        self.geoms = [self.model.geom(shape.path.rsplit("/")[-1]).id for shape in shapes_of(sim)] + [0]

    def distance(self, env, shapes):
        return mujoco.mj_geomDistance(self.model, self.states[env], *(self.geoms[each] for each in shapes), 0.05, None)


@pytest.fixture(params=[False, True], ids=["as on a CPU", "as on a GPU"])
def splitting(request, monkeypatch):
    for module in (walks, pairs):
        monkeypatch.setattr(module, "is_wide", lambda device: request.param)


@pytest.mark.usefixtures("splitting")
@pytest.mark.parametrize("seed", range(2))
def test_shapes_touch_where_they_do_in_mujoco(tmp_path, seed):
    robots = Robots(tmp_path, seed)
    with bodies(robots.entities, COUNT) as sim:
        robots.scatter(sim)
        first = [0, len(sim.articulations[0].model.shapes)]
        candidates = [
            (first[a] + i, first[b] + j) for (a, b), own in sim.model.touching_pairs().items() for i, j in own
        ]
        candidates += [(shape, -1) for shape in range(len(shapes_of(sim)))]
        owners = [(index, shape.body) for index, robot in enumerate(sim.articulations) for shape in robot.model.shapes]
        between, on_ground = hits_of(pair_detection(sim)), hits_of(ground_detection(sim))
    assert sum(map(len, between)) > 5 * COUNT
    for env in range(COUNT):
        found = {frozenset(shapes): hits for shapes, hits in (between[env] | on_ground[env]).items()}
        for shapes in candidates:
            distance, hits = robots.distance(env, shapes), found.get(frozenset(shapes))
            assert (hits is not None) == (distance < 0) or abs(distance) < 2e-5, (env, shapes)
            if -0.01 < distance < -2e-5:
                assert hits[:, 6].min() == pytest.approx(distance, abs=1.2e-4, rel=0.06), (env, shapes)
        runs = [both for both, _ in itertools.groupby((owners[a], owners[b]) for a, b in between[env])]
        assert runs == sorted(set(runs))
