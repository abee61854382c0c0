import pytest
from hypothesis import given
from hypothesis import strategies as st

from isogym.configs import (
    MISSING,
    PresetCfg,
    apply_overrides,
    configclass,
    preset,
    resolve_matching_names,
    resolve_matching_names_values,
    resolve_presets,
    validate,
)
from isogym.errors import ConfigError
from isogym.tasks.launch import Launch


@configclass
class Inner:
    gains: float | dict[str, float] | None = 1.0
    flag: bool = True


@configclass
class Outer:
    inner: Inner = Inner()
    named: dict[str, Inner] = {"legs": Inner()}
    span: tuple[float, float] = (0.0, 1.0)
    count: int = 1
    label: str | None = "a"
    unannotated = [1, 2]
    derived: float = 0.0

    def __post_init__(self):
        self.derived = self.count / 2


def overridden(*overrides):
    cfg = Outer()
    apply_overrides(cfg, overrides)
    return cfg


def test_instances_share_no_defaults():
    first = Outer()
    first.inner.flag, first.named["legs"].gains = False, 3.0
    first.unannotated.append(3)
    assert Outer() == Outer(Inner(1.0, True), {"legs": Inner()}, unannotated=[1, 2]) != first


def test_unset_fields_are_named():
    with pytest.raises(ConfigError, match=r"needs a value for: inner\.gains"):
        validate(Outer(inner=Inner(MISSING)))


@pytest.mark.parametrize(
    ("override", "read", "expected"),
    [
        ("inner.flag=false", lambda cfg: cfg.inner.flag, False),
        ("inner.flag=False", lambda cfg: cfg.inner.flag, False),
        ("inner.gains=None", lambda cfg: cfg.inner.gains, None),
        ("label=null", lambda cfg: cfg.label, None),
        ("label=cuda:0", lambda cfg: cfg.label, "cuda:0"),
        ("label=a=b", lambda cfg: cfg.label, "a=b"),
        ("span=(-1,2e-3)", lambda cfg: cfg.span, (-1.0, 0.002)),
        ("span=[-1, 2]", lambda cfg: cfg.span, (-1.0, 2.0)),
        ("named.legs.gains..*_hip=20", lambda cfg: cfg.named["legs"].gains, {".*": 1.0, ".*_hip": 20.0}),
        ("derived=7", lambda cfg: cfg.derived, 7.0),
    ],
)
def test_an_override_sets_its_value(override, read, expected):
    assert read(overridden(override, "count=4")) == expected


@given(st.tuples(st.floats(allow_nan=False), st.floats(allow_nan=False)), st.integers())
def test_numbers_survive_an_override(span, count):
    cfg = overridden(f"span={span}", f"count={count}")
    assert (cfg.span, cfg.count) == (span, count)


@given(st.sampled_from(["count", "span", "inner.flag", "named", "inner.gains.x", "label", ""]), st.text())
def test_any_text_is_a_value_or_a_config_error(path, text):
    try:
        cfg = overridden(f"{path}={text}")
    except ConfigError as error:
        assert "Override" in str(error)
    else:
        assert isinstance(cfg.count, int) and len(cfg.span) == 2 and isinstance(cfg.inner.flag, bool)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("inner.flags=1", "Did you mean 'flag'"),
        ("count=1.5", "Expected int"),
        ("span=(1,2,3)", "Expected tuple"),
        ("named.arms.flag=true", "Valid choices: legs"),
        ("count=__import__('os').getpid()", "Expected int"),
        ("count", "path=value"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(ConfigError, match=message):
        overridden(override)


def test_a_name_picks_its_alternative_throughout_the_tree():
    class InnerPresets(PresetCfg):
        default = Inner()
        stiff = Inner(preset(default=5.0, heavy=9.0))

    cfg = Outer(inner=InnerPresets(), named={"legs": Inner(preset(default=2.0, stiff=3.0))})
    gains = [
        (each.inner.gains, each.named["legs"].gains)
        for each in (resolve_presets(cfg, names) for names in ([], ["stiff"], ["heavy", "stiff"]))
    ]
    assert gains == [(1.0, 2.0), (5.0, 3.0), (9.0, 3.0)]
    with pytest.raises(ConfigError, match="not an alternative"):
        cfg.inner.gains = 4.0


def test_overrides_apply_after_presets_and_flags():
    tokens = ["env.sim.physics.num_substeps=3", "physics=fused", "env.scene.num_envs=5", "env.sim.dt=0.005"]
    cfg = Launch("Humanoid-Direct-v0", num_envs=7).with_tokens(tokens).env_cfg()
    assert (cfg.sim.physics.num_substeps, cfg.scene.num_envs, cfg.max_episode_length()) == (3, 5, 1600)
    assert Launch("Humanoid-Direct-v0", "fused").env_cfg().sim.physics.num_substeps == 2


def test_patterns_match_whole_names():
    names = ["hip", "left_hip", "left_knee"]
    assert resolve_matching_names([".*knee", "hip"], names) == ([0, 2], ["hip", "left_knee"])
    assert resolve_matching_names([".*knee", "hip"], names, preserve_order=True)[0] == [2, 0]
    assert resolve_matching_names_values({".*": 1, "left_.*": 2}, names)[2] == [1, 2, 2]
    with pytest.raises(ConfigError, match="matches no name. Valid choices: hip, left_hip"):
        resolve_matching_names("left", names)
    with pytest.raises(ConfigError, match="not a regular expression"):
        resolve_matching_names("*_hip", names)
