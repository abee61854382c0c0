"""The cfgs of Isaac Lab's envs."""

from typing import Any

from isogym.isaaclab import notices, versions
from isogym.isaaclab.inert.devices import DevicesCfg
from isogym.isaaclab.managers import EventTermCfg, RecorderManagerBaseCfg
from isogym.isaaclab.sim import SimulationCfg
from isogym.isaaclab.utils.configclass import MISSING, configclass

_PLAYED_ENVS = 50


@configclass
class ViewerCfg:
    """The camera of `render()`. It always follows a robot; `eye` and `lookat` apply if `origin_type` is an asset's."""

    eye: tuple[float, float, float] = (7.5, 7.5, 7.5)
    lookat: tuple[float, float, float] = (0.0, 0.0, 0.0)
    cam_prim_path: str = "/OmniverseKit_Persp"
    resolution: tuple[int, int] = (1280, 720)
    origin_type: str = "world"
    """Or "env", "asset_root" or "asset_body"."""
    env_index: int = 0
    asset_name: str | None = None
    body_name: str | None = None


@configclass
class EnvCfg:
    """What every kind of env has."""

    viewer: Any = ViewerCfg()
    sim: Any = SimulationCfg()
    ui_window_class_type: Any = None
    seed: int | None = None
    decimation: int = MISSING
    """Physics steps in one env step."""
    scene: Any = MISSING
    rerender_on_reset: bool = False
    num_rerenders_on_reset: int = 0
    """Cameras are always rendered again after a reset."""
    wait_for_textures: bool = True
    xr: Any = None
    log_dir: str | None = None
    capture_torch: bool = True
    fuse_torch: bool | None = None
    """These two are isogym's own, as on its cfgs."""
    if not versions.is_2x():
        video_recorders: list[Any] = []

    def note_inert_fields(self) -> None:
        """List those of its settings that have no meaning here."""
        notices.accept_changed(self, ["ui_window_class_type", "xr"], "there is no Kit")
        if getattr(self, "export_io_descriptors", False):
            notices.accept("export_io_descriptors", "an exported policy carries its own metadata")


@configclass
class DefaultEventManagerCfg:
    __takes_members__ = True

    reset_scene_to_default = EventTermCfg(func="isogym.isaaclab.mdp:reset_scene_to_default", mode="reset")


@configclass
class ManagerBasedEnvCfg(EnvCfg):
    """Each manager's field holds its terms by name: a configclass or a dict."""

    if not versions.is_2x():
        class_type: Any = "isogym.isaaclab.envs:ManagerBasedEnv"
        isaac_teleop: Any = None
    recorders: Any = RecorderManagerBaseCfg()
    observations: Any = MISSING
    actions: Any = MISSING
    events: Any = DefaultEventManagerCfg()
    """Only events write the state at a reset. The default puts the scene back as it began."""
    teleop_devices: Any = DevicesCfg()
    export_io_descriptors: bool = False
    io_descriptors_output_dir: str | None = None


@configclass
class ManagerBasedRLEnvCfg(ManagerBasedEnvCfg):
    if not versions.is_2x():
        class_type: Any = "isogym.isaaclab.envs:ManagerBasedRLEnv"
        compute_final_obs: bool = False
    is_finite_horizon: bool = False
    """Whether the time limit is part of the task, so that trainers do not bootstrap past it."""
    episode_length_s: float = MISSING
    rewards: Any = MISSING
    terminations: Any = MISSING
    curriculum: Any = None
    commands: Any = None

    def play_mode(self) -> None:
        """Few envs, and observations without noise."""
        self.scene.num_envs = min(self.scene.num_envs, _PLAYED_ENVS)
        groups = self.observations if isinstance(self.observations, dict) else vars(self.observations)
        for group in filter(None, groups.values()):
            group.enable_corruption = False


@configclass
class _DirectEnvCfg(EnvCfg):
    is_finite_horizon: bool = False
    if not versions.is_2x():
        compute_final_obs: bool = False
    episode_length_s: float = MISSING
    events: Any = None
    observation_noise_model: Any = None
    action_noise_model: Any = None
    num_observations: Any = None
    num_states: Any = None
    num_actions: Any = None
    """These three are old names, which stand in for spaces that are unset."""

    def play_mode(self) -> None:
        """Few envs, and observations without noise."""
        self.scene.num_envs = min(self.scene.num_envs, _PLAYED_ENVS)
        self.observation_noise_model = None


@configclass
class DirectRLEnvCfg(_DirectEnvCfg):
    """A space is Gymnasium's, or a short form that `spec_to_gym_space` takes."""

    observation_space: Any = MISSING
    state_space: Any = None
    """Of the "critic" group."""
    action_space: Any = MISSING


@configclass
class DirectMARLEnvCfg(_DirectEnvCfg):
    """Spaces and noise models are dicts by agent."""

    observation_spaces: dict[str, Any] = MISSING
    state_space: Any = MISSING
    """0 means that there is no state, and a negative number joins the agents' observations."""
    action_spaces: dict[str, Any] = MISSING
    possible_agents: list[str] = MISSING
