"""The settings and resources of Isaac Lab's simulation that have a meaning here."""

import pytest

from isogym.errors import ConfigError, UnsupportedError
from isogym.isaaclab import install, notices
from tests.isaaclab import yards


def test_fabric_and_scene_queries_reach_the_core(lab):
    with yards.simulation(use_fabric=False, enable_scene_query_support=True) as sim:
        assert (sim.core.cfg.use_fabric, sim.core.cfg.enable_scene_query_support) == (False, True)
        assert not sim.is_fabric_enabled() and not notices.accepted()


def test_physxs_own_switch_for_scene_queries_does_too(lab3):
    from isaaclab_physx.physics import PhysxCfg

    with yards.simulation(physics=PhysxCfg(enable_scene_query_support=True)) as sim:
        assert sim.core.cfg.enable_scene_query_support and sim.is_fabric_enabled()


def test_the_clone_plan_is_refused_by_name(lab3):
    with yards.simulation() as sim:
        scene = yards.scene_of()
        for read in (sim.get_clone_plan, lambda: scene.clone_plan):
            with pytest.raises(UnsupportedError, match=r"clone plan.*find_matching_prims"):
                read()


def test_the_builder_is_refused_where_no_engine_would_read_it(lab3):
    from isaaclab_newton.physics import NewtonBuilderCfg, NewtonCfg

    with yards.simulation(physics=NewtonCfg()) as sim:
        with pytest.raises(UnsupportedError, match="which fused does not read"):
            sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg=sim.cfg.physics))
        with pytest.raises(ConfigError, match="must be this simulation's"):
            sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg=NewtonCfg(num_substeps=2)))


def test_on_newton_the_projects_builder_is_the_engines(lab3):
    pytest.importorskip("newton")
    install("3.0", physics="newton_mjwarp")
    from isaaclab_newton.physics import NewtonCfg
    from isaaclab_newton.physics.newton_builder_cfg import NewtonBuilderCfg

    with yards.simulation(physics=NewtonCfg()) as sim:
        builder = sim.get_or_create_backend(NewtonBuilderCfg(physics_cfg=sim.cfg.physics))
        assert builder is sim.core.get_or_create_backend(NewtonBuilderCfg())
