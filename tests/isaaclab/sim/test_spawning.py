"""What spawners and `SimulationCfg` hand to the core, and what they list or refuse."""

from pathlib import Path

import numpy as np
import pytest

from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import notices
from isogym.model.alternatives import each_alternative
from isogym.usd.parser import parse_stage
from isogym.usd.visuals import parse_ground_look, parse_lighting, parse_visuals
from tests.isaaclab import yards
from tests.isaaclab.yards import MASS, quat
from tests.usd.test_importers import URDF

PATH = "/World/envs/env_0/Thing"


def spawned(cfg, orientation=None, **simulation):
    """The core's model of it."""
    with yards.simulation(**simulation) as sim:
        cfg.func("/World/envs/env_.*/Thing", cfg, (0.0, 0.0, 1.0), orientation)
        own = sim.core.cfg
        scene = parse_stage(sim.stage, [PATH], own.physics_material, own.contact_compliance, own.limit_compliance)
        return scene.articulations[PATH]


def ball(**fields):
    from isaaclab import sim

    solid = {"rigid_props": sim.RigidBodyPropertiesCfg(), "collision_props": sim.CollisionPropertiesCfg()}
    return sim.SphereCfg(**{"radius": 0.1} | solid | fields)


def test_an_orientation_is_in_the_versions_order(lab):
    pose = spawned(ball(), quat(lab, 0.0, 0.0, 1.0, 0.0)).bodies[0].pose
    np.testing.assert_allclose(pose[:3], [[-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 1, 1]], atol=1e-6)


def test_a_mass_wins_over_a_density_and_a_shape_collides_only_if_asked(lab):
    from isaaclab.sim import MassPropertiesCfg

    dense = spawned(ball(mass_props=MassPropertiesCfg(density=300.0), collision_props=None))
    assert (dense.bodies[0].mass, dense.shapes) == (pytest.approx(300 * 4 / 3 * np.pi * 0.1**3), [])
    assert spawned(ball(mass_props=MassPropertiesCfg(mass=2.0, density=300.0))).bodies[0].mass == pytest.approx(2.0)


def test_a_urdf_merges_its_welded_links_and_takes_the_converters_gains(lab, tmp_path):
    from isaaclab.sim import UrdfConverterCfg

    drive = UrdfConverterCfg.JointDriveCfg
    gains = drive(gains=drive.PDGainsCfg(stiffness={".*_hip": 40.0, ".*_knee": 20.0}, damping=1.0))
    model = spawned(yards.urdf_spawner(yards.stool_urdf(tmp_path), joint_drive=gains, fix_base=True))
    assert [body.name for body in model.bodies] == ["seat", "left_thigh", "left_shin", "right_thigh", "right_shin"]
    assert sum(body.mass for body in model.bodies) == pytest.approx(MASS)
    np.testing.assert_allclose([(each.stiffness, each.damping) for each in model.joints], [(40, 1), (20, 1)] * 2, 1e-6)
    assert model.fixed_base


def test_a_stand_in_takes_the_options_of_its_entry(lab_installed, tmp_path):
    entry = {"path": yards.stool_urdf(tmp_path), "merge_fixed_joints": True, "keep_links": ["left_foot"]}
    entry |= {"rename": {"seat": "base", "left_hip": "hip"}, "stiffness": {"hip": 7.0}}
    with lab_installed("3.0", {"Stool/stool.usd": entry}):
        from isaaclab.sim import UsdFileCfg

        model = spawned(UsdFileCfg(usd_path="https://cloud/Robots/Stool/stool.usd"))
    assert [body.name for body in model.bodies if "_thigh" not in body.name and "_shin" not in body.name] == [
        "base",
        "left_foot",
    ]
    assert (model.joints[0].name, model.joints[0].stiffness) == ("hip", pytest.approx(7.0))


def test_a_collider_without_a_material_has_the_named_engines_friction(lab3):
    from isaaclab.sim import RigidBodyMaterialCfg
    from isaaclab_newton.physics import NewtonCfg, NewtonShapeCfg

    def friction(**simulation):
        return spawned(ball(), **simulation).shapes[0].friction

    slippery = RigidBodyMaterialCfg(static_friction=0.2, dynamic_friction=0.2)
    assert (friction(), friction(newton=True)) == (0.5, 1.0)
    assert friction(physics_material=slippery) == friction(newton=True, physics_material=slippery) == 0.2
    assert friction(physics=NewtonCfg(default_shape_cfg=NewtonShapeCfg(mu=3.0)), physics_material=slippery) == 3.0


def test_gravcomp_cancels_gravity_only_where_the_cfg_names_mujoco(lab3):
    from isaaclab_newton.sim.schemas import MujocoRigidBodyCfg

    cfg = ball(rigid_props=[MujocoRigidBodyCfg(gravcomp=1.0)])
    assert not spawned(cfg, newton=True).bodies[0].has_gravity
    assert spawned(cfg).bodies[0].has_gravity
    assert "rigid_props.gravcomp" in notices.accepted()


def test_contact_properties_reach_the_shape(lab3):
    from isaaclab import sim

    stated = sim.MujocoCollisionCfg(condim=4, priority=2, solref=(0.01, 0.5))
    cfg = ball(
        collision_props=[sim.CollisionPropertiesCfg(rest_offset=0.01), stated],
        physics_material=sim.NewtonMaterialCfg(torsional_friction=0.03),
    )
    (shape,) = spawned(cfg, newton=True).shapes
    assert (shape.dimension, shape.torsional_friction, shape.priority, shape.margin) == (4, 0.03, 2, 0.01)
    assert shape.compliance.solref == (0.01, 0.5)
    assert spawned(cfg).shapes[0].priority == 0 and "collision_props.priority" in notices.accepted()


def test_a_bounding_cube_replaces_a_meshs_hull(lab3, tmp_path):
    import trimesh
    from isaaclab import sim

    trimesh.creation.icosphere(1, radius=0.1).export(tmp_path / "round.stl")
    rock = yards.link("rock", 1.0, '<collision><geometry><mesh filename="round.stl"/></geometry></collision>')
    (tmp_path / "rock.urdf").write_text(f'<robot name="rock">{rock}</robot>')
    boxed = sim.CollisionPropertiesCfg(mesh_collision_property=sim.BoundingCubePropertiesCfg())
    shape = spawned(yards.urdf_spawner(str(tmp_path / "rock.urdf"), collision_props=boxed)).shapes[0]
    assert (shape.kind, shape.size) == ("box", pytest.approx((0.1, 0.1, 0.1)))


@pytest.mark.parametrize(
    ("slot", "kind", "field", "harmless", "harmful"),
    [
        ("collision_props", "CollisionPropertiesCfg", "rest_offset", 0.0, -0.01),
        ("collision_props", "CollisionPropertiesCfg", "torsional_patch_radius", 0.0, 0.1),
        ("collision_props", "NewtonCollisionCfg", "contact_margin", 0.0, -0.01),
        ("rigid_props", "RigidBodyPropertiesCfg", "max_contact_impulse", 1e32, 10.0),
        ("rigid_props", "RigidBodyPropertiesCfg", "enable_gyroscopic_forces", True, False),
        ("physics_material", "RigidBodyMaterialCfg", "compliant_contact_stiffness", 0.0, 1e3),
    ],
)
def test_what_would_change_the_dynamics_is_refused_by_name(lab3, slot, kind, field, harmless, harmful):
    from isaaclab import sim

    assert len(spawned(ball(**{slot: getattr(sim, kind)(**{field: harmless})})).shapes) == 1
    with pytest.raises(UnsupportedError, match=field):
        spawned(ball(**{slot: getattr(sim, kind)(**{field: harmful})}))


def test_what_has_no_meaning_is_listed_once(lab2, caplog):
    from isaaclab import sim

    for _ in range(2):
        spawned(
            ball(rigid_props=sim.RigidBodyPropertiesCfg(solver_position_iteration_count=8)), create_stage_in_memory=True
        )
        notices.report()
    assert set(notices.accepted()) == {
        "SimulationCfg.create_stage_in_memory",
        "RigidBodyPropertiesCfg.solver_position_iteration_count",
    }
    assert caplog.text.count("SimulationCfg.create_stage_in_memory") == 1


def test_the_named_engines_substeps_carry_over(lab3):
    from isaaclab_newton.physics import NewtonCfg

    with yards.simulation(physics=NewtonCfg(num_substeps=3)) as sim:
        assert (sim.core.cfg.physics.name, sim.core.cfg.physics.num_substeps) == ("fused", 3)
    with pytest.raises(ConfigError, match="must be a PhysicsCfg"), yards.simulation(physics="newton"):
        pass


def test_a_backend_without_restitution_says_that_nothing_bounces(lab2, caplog):
    from isogym.isaaclab import install
    from isogym.isaaclab.notices import say_once
    from isogym.isaaclab.sim.simulation_cfg import SimulationCfg, core_simulation_cfg

    say_once.cache_clear()  # another test may have said it
    install("2.x", physics="newton_mjwarp")
    assert core_simulation_cfg(SimulationCfg(device="cpu")).physics.ignore_restitution
    assert "nothing bounces" in caplog.text


def test_objects_differ_between_envs_by_a_scale_or_else_as_assets_of_their_own(lab):
    from isaaclab import sim

    def several(*assets):
        return sim.MultiAssetSpawnerCfg(assets_cfg=list(assets), mass_props=sim.MassPropertiesCfg(mass=1.0))

    with yards.simulation() as simulation:
        (cfg := several(ball(), ball(radius=0.2))).func(PATH, cfg)
        assert simulation.asset_options[PATH]["scales"] == (1.0, 2.0)
    box = sim.CuboidCfg(size=(0.1, 0.2, 0.4), rigid_props=ball().rigid_props, collision_props=ball().collision_props)
    model = spawned(several(ball(), box))
    assert [(each.kind, each.turn) for each in model.shapes] == [("sphere", (0, 2)), ("box", (1, 2))]
    assert model.alternatives[0].bodies[0].inertia[0, 0] == pytest.approx((0.2**2 + 0.4**2) / 12)


def test_the_envs_take_several_files_in_turn(lab, tmp_path):
    from isaaclab import sim

    paths = [str(tmp_path / f"{number}.urdf") for number in range(2)]
    for path, text in zip(paths, (URDF, URDF.replace("0 .3 0", "0 .4 0")), strict=True):
        Path(path).write_text(text, encoding="utf-8")
    model = spawned(sim.MultiUsdFileCfg(usd_path=paths))
    flanges = [next(body for body in each.bodies if body.name == "flange") for each in each_alternative(model)]
    assert [each.pose[1, 3] for each in flanges] == pytest.approx([0.3, 0.4])


def test_a_pattern_for_every_env_finds_the_firsts_prims(lab):
    from isaaclab import sim

    with yards.simulation():
        sim.create_prim("/World/envs/env_0/Shelf", translation=(1.0, 0.0, 0.0), orientation=quat(lab, 0, 0, 1, 0))
        sim.create_prim("/World/envs/env_0/Shelf/Hook", translation=(0.5, 0.0, 0.0))
        (hook,) = sim.find_matching_prims("/World/envs/env_.*/S.*/Hook")
        position, turn = sim.resolve_prim_pose(hook)
    np.testing.assert_allclose([*position, *np.abs(turn)], [0.5, 0, 0, *quat(lab, 0, 0, 1, 0)], atol=1e-6)


def test_lights_colours_and_a_stand_ins_looks_reach_the_renderers(lab_installed, tmp_path):
    shape = '<visual><geometry><sphere radius="0.123"/></geometry></visual>'
    (maker := tmp_path / "maker.urdf").write_text(f'<robot name="r"><link name="shell">{shape}</link></robot>')
    entry = {"path": "isogym:go1", "looks": str(maker), "looks_links": {"shell": "trunk"}}
    with lab_installed("3.0", {"Dog/dog.usd": entry}), yards.simulation() as sim:
        from isaaclab import sim as spawners

        paint = spawners.PreviewSurfaceCfg(diffuse_color=(1.0, 0.0, 0.0), opacity=0.5)
        for path, cfg in {
            PATH: spawners.UsdFileCfg(usd_path="https://cloud/Dog/dog.usd"),
            "/World/ball": spawners.SphereCfg(radius=0.5, visual_material=paint),
            "/World/ground": spawners.GroundPlaneCfg(color=(0.0, 0.5, 0.0)),
            "/World/dome": spawners.DomeLightCfg(intensity=750, exposure=1.0, color=[1, 1, 0]),
            "/World/bulb": spawners.SphereLightCfg(intensity=3000.0, radius=0.1),
        }.items():
            cfg.func(path, cfg)
        own = sim.core.cfg
        scene = (
            sim.stage,
            parse_stage(sim.stage, [PATH], own.physics_material, own.contact_compliance, own.limit_compliance),
        )
        by_size, lighting = {each.size[0]: each for each in parse_visuals(*scene)}, parse_lighting(*scene)
        assert by_size[0.123].path.startswith(f"{PATH}/trunk/looks/")
        assert (by_size[0.5].color, by_size[0.5].opacity, parse_ground_look(*scene).color) == (
            (1, 0, 0),
            0.5,
            (0, 0.5, 0),
        )
    assert (*lighting.ambient, lighting.lights[0].strength[0]) == pytest.approx((0.5, 0.5, 0, np.pi * 0.1**2))
