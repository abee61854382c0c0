"""The points of contact under `as_mujoco`, pair by pair against C MuJoCo's. No step is compiled."""

import contextlib
import itertools
from collections import defaultdict

import mujoco
import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from isogym.assets import RigidObjectCfg
from isogym.backends.fused.detection import GroundDetection, PairDetection
from isogym.model import Polytope
from isogym.scene import InteractiveScene, file_cfgs
from isogym.sim import SimulationContext
from tests.backends.fused.detection.specimens import AnyShapeCfg, bodies, hits_of, pose
from tests.backends.fused.detection.test_scenery import sheet

COUNT = 30
UP = np.array([0.0, 0.0, 1.0])
_RNG = np.random.default_rng(0)
_ANGLES = (np.arange(9) + _RNG.uniform(-0.4, 0.4, 9)) * 2 * np.pi / 9
_PRISM = [(0.08 * np.cos(each), 0.06 * np.sin(each), z) for z in (-0.04, 0.04) for each in _ANGLES]
_CLOUD = _RNG.normal(size=(1500, 3))
_EGG = _CLOUD / np.linalg.norm(_CLOUD, axis=1, keepdims=True) * [0.06, 0.04, 0.05]
SHAPES = {
    "sphere": 'size="0.04"',
    "capsule": 'type="capsule" size="0.02 0.07"',
    "ellipsoid": 'type="ellipsoid" size="0.06 0.03 0.04"',
    "cylinder": 'type="cylinder" size="0.06 0.05"',
    "box": 'type="box" size="0.08 0.06 0.05"',
    "prism": 'type="mesh" mesh="prism"',
    "egg": 'type="mesh" mesh="egg"',
}
STILL = {
    "ground": 'type="plane" size="1 1 1"',
    "slope": 'type="plane" size="1 1 1" euler="20 10 0"',
    "field": 'type="hfield" hfield="field"',
}


def _text(values):
    return " ".join(map(str, np.ravel(values)))


def write_file(path, margin):
    """Every kind twice, and the scenery, so that all tests share their kernels."""
    free = [
        f'<body name="{name}{n}"><freejoint/><geom name="{name}{n}" {SHAPES[name]}/></body>'
        for n in (0, 1)
        for name in SHAPES
    ]
    heights = np.random.default_rng(1).uniform(size=(9, 11))
    path.write_text(
        f'<mujoco><option ccd_tolerance="1e-10" ccd_iterations="200"/><default><geom margin="{margin / 2}"/></default>'
        f'<asset><mesh name="prism" vertex="{_text(_PRISM)}"/><mesh name="egg" vertex="{_text(_EGG)}"/>'
        f'<hfield name="field" nrow="9" ncol="11" size="0.4 0.3 0.02 0.1" elevation="{_text(heights)}"/></asset>'
        f'<worldbody><geom name="ground" pos="0 0 -2" {STILL["ground"]}/>'
        f'<geom name="slope" pos="-9 0 0" {STILL["slope"]}/>'
        f'<geom name="field" pos="0 0 1" {STILL["field"]}/>{"".join(free)}</worldbody></mujoco>'
    )
    return path


class Both:
    """A file's detection, and its MuJoCo model."""

    def __init__(self, sim, path, multiccd):
        self.model, self.robots = mujoco.MjModel.from_xml_path(str(path)), sim.articulations
        self.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MULTICCD) * (not multiccd)
        self.data, shared = (
            mujoco.MjData(self.model),
            {"lookahead": 0.0, "overflows": wp.zeros(1, int, "cpu"), "as_mujoco": True},
        )
        pairs = PairDetection(
            sim, self.robots, sim.model.touching_pairs(), max_contacts=None, multiccd=multiccd, **shared
        )
        self.detections = GroundDetection(sim, self.robots, **shared), pairs
        self.shapes = [(robot, shape.path.rpartition("/")[2]) for robot in self.robots for shape in robot.model.shapes]

    def _collide(self, name, position, turn):
        self.data.joint(self.model.body(name).jntadr[0]).qpos = np.float32(
            [*position, *turn.as_quat(scalar_first=True)]
        )
        mujoco.mj_kinematics(self.model, self.data)

    def _theirs(self, host, guest):
        mujoco.mj_collision(self.model, self.data)
        ids = self.model.geom(host).id, self.model.geom(guest).id
        own = [each for each in self.data.contact if set(each.geom) == set(ids)]
        return np.reshape(
            [(*each.pos, *each.frame[:3] * (1 if each.geom[1] == ids[1] else -1), each.dist) for each in own], (-1, 7)
        )

    def _place(self, host, guest, rng):
        """The guest comes down on the host, mostly with a face or an edge nearly level, and sinks in a little."""
        square = Rotation.create_group("O")
        for number, body in enumerate(range(1, self.model.nbody)):
            self._collide(body, (0, 0, 5 + number), Rotation.identity())
        if host not in STILL:
            self._collide(host, (0, 0, 3), square[rng.integers(24)])
        turn = Rotation.from_rotvec([0, 0, rng.uniform(0, 7)]) * square[rng.integers(24)]
        turn = Rotation.from_rotvec(rng.normal(size=3) * 10 ** rng.uniform(-2.5, -0.5)) * turn
        if host == "slope":
            turn = Rotation.from_matrix(self.data.geom(host).xmat.reshape(3, 3)) * turn
        base, low, high = self.data.geom(host).xpos + np.append(rng.normal(0, 0.03, 2), 0), 0.0, 0.3
        for _ in range(12):
            self._collide(guest, base + UP * (middle := (low + high) / 2), turn)
            low, high = (middle, high) if len(self._theirs(host, guest)) else (low, middle)
        self._collide(guest, base + UP * (low - rng.uniform(0.001, 0.005)), turn)

    def compare(self, host, guest):
        """Ours and MuJoCo's in each of `COUNT` poses: a point, a normal into the guest and a gap, in rows."""
        rng, theirs, ours = np.random.default_rng(0), [], defaultdict(list)
        for env in range(COUNT):
            self._place(host, guest, rng)
            theirs.append(self._theirs(host, guest))
            for robot, name in self.shapes:
                if name not in STILL:
                    robot.state.root_pose.numpy()[env] = self.data.joint(self.model.body(name).jntadr[0]).qpos[
                        [0, 1, 2, 4, 5, 6, 3]
                    ]
        names = [*(name for _, name in self.shapes), "ground"]
        for detection in self.detections:
            detection.issue()
            meetings = detection.meetings
            counts, shapes, hits = meetings.hit_count.numpy(), meetings.shapes.numpy(), meetings.hits.numpy()
            for env, slot in zip(*np.nonzero(counts), strict=True):
                first, second = shapes[env, slot]
                if slot < meetings.count.numpy()[env] and {names[first], names[second]} == {host, guest}:
                    origin, sign = (
                        self.shapes[first][0].state.root_pose.numpy()[env, :3],
                        1 if names[first] == guest else -1,
                    )
                    ours[env] += [
                        (*each[:3] + origin, *each[3:6] * sign, each[6])
                        for each in hits[env, slot, : counts[env, slot]]
                    ]
        return [np.reshape(ours[env], (-1, 7)) for env in range(COUNT)], theirs


@contextlib.contextmanager
def both_of(path, multiccd=True):
    sim_cfg, scene_cfg = file_cfgs(path, COUNT, device="cpu")
    with SimulationContext(sim_cfg) as sim:
        InteractiveScene(scene_cfg)
        sim._bind_model()
        yield Both(sim, path, multiccd)


def agree(ours, theirs, turn=1e-3):
    """The same number of points, within 0.2 mm, `turn` radians and 5 µm of depth."""
    if len(ours) != len(theirs) or not len(ours):
        return len(ours) == len(theirs)
    apart = (np.abs(ours[:, None] - theirs) / [*[2e-4] * 3, *[turn] * 3, 5e-6]).max(-1)
    return bool(max(apart.min(0).max(), apart.min(1).max()) < 1)


@pytest.fixture(scope="module", params=[0.0, 0.004], ids=["no margin", "margin"])
def both(request, tmp_path_factory):
    with both_of(write_file(tmp_path_factory.mktemp("points") / "all.xml", request.param)) as result:
        yield result


@pytest.mark.parametrize(
    ("host", "guest"),
    [*itertools.product(STILL, SHAPES), *((f"{a}0", b) for a, b in itertools.combinations_with_replacement(SHAPES, 2))],
)
def test_the_points_are_mujocos(both, host, guest):
    """Searches on a curved side stop short, and rounding picks among a cap's corners or a fine hull's faces."""
    is_rough = "cylinder" in host + guest or (host, guest) in (("field", "ellipsoid"), ("capsule0", "egg"))
    is_rough &= host not in ("ground", "slope")
    ours, theirs = both.compare(host, f"{guest}1")
    assert sum(map(len, theirs)) > COUNT / 2
    agreeing = sum(agree(*each, turn=1e-2 if is_rough else 1e-3) for each in zip(ours, theirs, strict=True))
    assert agreeing >= COUNT * (0.8 if is_rough else 0.9)


def test_without_multiccd_a_hull_touches_a_box_once(tmp_path):
    with both_of(write_file(tmp_path / "all.xml", 0.0), multiccd=False) as both:
        ours, theirs = both.compare("box0", "prism1")
        assert max(map(len, ours)) == 1
        assert all(map(agree, ours, theirs))


def test_a_hull_from_another_format_gets_faces():
    polytope = Polytope.around(np.float32(_PRISM).astype(float))
    assert polytope.is_valid()
    assert sorted(polytope.counts) == [4] * 9 + [9] * 2
    for face in np.split(polytope.points[polytope.corners], np.cumsum(polytope.counts)[:-1]):
        assert np.cross(face[1] - face[0], face[2] - face[1]) @ face.mean(0) > 0


@pytest.mark.slow
def test_a_concave_mesh_holds_a_hull_whose_face_has_many_corners():
    disc = np.array(
        [(0.1 * np.cos(each), 0.1 * np.sin(each), z) for z in (-0.02, 0.02) for each in np.arange(60) / 9.6]
    )
    entities = {
        "floor": RigidObjectCfg(spawn=sheet(30)),
        "disc": RigidObjectCfg(spawn=AnyShapeCfg("mesh", points=disc)),
    }
    with bodies(entities, 1) as sim:
        for robot, height in zip(sim.articulations, (0.0, 0.019), strict=True):
            robot.state.root_pose.numpy()[:] = pose((0, 0, height))
        limits = {"lookahead": 0.0, "max_contacts": None, "overflows": wp.zeros(1, int, "cpu")}
        detection = PairDetection(sim, sim.articulations, sim.model.touching_pairs(), as_mujoco=True, **limits)
        (hits,) = hits_of(detection)[0].values()
    assert hits[:, 6] == pytest.approx(-0.001, abs=1e-5)
    assert np.abs(hits[:, 5]) == pytest.approx(1.0)
    assert np.ptp(hits[:, :2], axis=0).min() > 0.15
