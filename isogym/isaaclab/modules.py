"""The table from Isaac Lab's module paths to the modules of this package that provide their names."""

import re
from collections.abc import Iterable

from isogym.isaaclab import versions

PROVIDERS: dict[str, list[str]] = {}
"""For each module of Isaac Lab, the modules under `isogym.isaaclab` that are searched for its names, in order."""


def _serve(module: str, providers: str, submodules: str = "") -> None:
    """Submodules share their package's providers. Among them, `a(b c)` is short for `a.b a.c`."""
    listed = re.sub(r"([\w.]+)\((.*?)\)", lambda m: re.sub(r"\w+", rf"{m[1]}.\g<0>", m[2]), submodules, flags=re.S)
    PROVIDERS[module] = providers.split()
    for path in [module, *(f"{module}.{each}" for each in listed.split())]:
        while path:
            PROVIDERS.setdefault(path, providers.split() if path.startswith(module) else [])
            path = path.rpartition(".")[0]


_RETARGETERS = """humanoid.fourier.gr1t2_retargeter
manipulator(gripper_retargeter se3_abs_retargeter se3_rel_retargeter)
humanoid.unitree(g1_lower_body_standing g1_motion_controller_locomotion)
humanoid.unitree.inspire.g1_upper_body_retargeter
humanoid.unitree.trihand(g1_upper_body_motion_ctrl_retargeter g1_upper_body_retargeter)"""

_serve("isaaclab", "utils.version")
_serve("isaaclab.utils", "utils utils.modifiers utils.mesh")
for _name in "array assets configclass images math mesh module seed string timer types version".split():
    _serve(f"isaaclab.utils.{_name}", f"utils.{_name}")
_serve("isaaclab.utils.dict", "utils.dict utils.array")
_serve("isaaclab.utils.buffers", "utils.buffers", "circular_buffer delay_buffer timestamped_buffer")
_serve("isaaclab.utils.interpolation", "utils.interpolation", "linear_interpolation")
_serve("isaaclab.utils.io", "utils.io", "pkl torchscript yaml")
_serve("isaaclab.utils.modifiers", "utils.modifiers", "modifier modifier_base modifier_cfg")
_serve("isaaclab.utils.noise", "utils.noise", "noise_cfg noise_model")
_serve("isaaclab.utils.pretrained_checkpoint", "rl.pretrained")
_serve("isaaclab.utils.warp", "utils.warp", "ops proxy_array")
_serve("isaaclab.utils.wrench_composer", "assets")
_serve(
    "isaaclab.actuators",
    "actuators",
    """actuator_base actuator_base_cfg actuator_cfg actuator_collection actuator_control actuator_net actuator_net_cfg
    actuator_pd actuator_pd_cfg""",
)
_serve("isaaclab.app", "app", "app_launcher loading_screen logging_utils runners settings_manager sim_launcher")
_serve(
    "isaaclab.assets",
    "assets",
    """articulation(articulation articulation_cfg articulation_data ordering ordering_resolvers) asset asset_base
    asset_base_cfg utils cable_object(cable_object cable_object_cfg cable_object_data)
    deformable_object(deformable_object deformable_object_cfg deformable_object_data) rigid_object(rigid_object
    rigid_object_cfg rigid_object_data) rigid_object_collection(rigid_object_collection rigid_object_collection_cfg
    rigid_object_collection_data) surface_gripper(surface_gripper surface_gripper_cfg) visual_material(visual_material
    visual_material_cfg) articulation(base_articulation base_articulation_data) rigid_object(base_rigid_object
    base_rigid_object_data)""",
)
_serve(
    "isaaclab.cloner",
    "scene",
    """clone_plan cloner_cfg cloner_strategies collision_filter fabric_notices replicate_session usd""",
)
_serve(
    "isaaclab.controllers",
    "controllers",
    """config.rmp_flow differential_ik differential_ik_cfg joint_impedance joint_impedance_cfg operational_space
    operational_space_cfg pink_ik pink_ik_cfg rmp_flow rmp_flow_cfg utils""",
)
_serve(
    "isaaclab.devices",
    "inert.devices",
    """device_base retargeter_base teleop_device_factory gamepad(se2_gamepad se2_gamepad_cfg se3_gamepad
    se3_gamepad_cfg) haply.se3_haply keyboard(se2_keyboard se2_keyboard_cfg se3_keyboard se3_keyboard_cfg) openxr(common
    manus_vive openxr_device test_oxr_device xr_cfg) openxr.retargeters.dex.dex_retargeter spacemouse(se2_spacemouse
    se2_spacemouse_cfg se3_spacemouse se3_spacemouse_cfg utils)""",
)
_serve(
    "isaaclab.envs",
    "envs",
    """common direct_marl_env direct_marl_env_cfg direct_rl_env direct_rl_env_cfg leapp_deployment_env manager_based_env
    manager_based_env_cfg manager_based_rl_env manager_based_rl_env_cfg manager_based_rl_mimic_env mimic_env_cfg
    utils(camera_colorizer camera_view io_descriptors marl spaces video_recorder video_recorder_cfg)""",
)
_serve(
    "isaaclab.envs.mdp",
    "mdp mdp.imported",
    """actions(actions_cfg binary_joint_actions joint_actions joint_actions_to_limits non_holonomic_actions
    pink_actions_cfg pink_task_space_actions rmpflow_actions_cfg rmpflow_task_space_actions surface_gripper_actions
    task_space_actions tendon_actions) commands(commands_cfg null_command pose_2d_command pose_command velocity_command)
    curriculums events observations rewards terminations visual_events recorders(recorders recorders_cfg)""",
)
_serve(
    "isaaclab.envs.ui",
    "inert.ui",
    "base_env_window empty_window manager_based_rl_env_window viewport_camera_controller",
)
_serve(
    "isaaclab.managers",
    "managers",
    """action_manager command_manager curriculum_manager event_manager manager_base manager_term_cfg observation_manager
    recorder_manager reward_manager scene_entity_cfg termination_manager""",
)
_serve("isaaclab.markers", "markers", "config vis_marker_registry visualization_markers visualization_markers_cfg")
_serve("isaaclab.physics", "physics", "physics_manager physics_manager_cfg")
_serve(
    "isaaclab.renderers",
    "inert.renderers",
    """base_renderer camera_render_spec output_contract render_context renderer_cfg segmentation_colors""",
)
_serve("isaaclab.scene", "scene", "interactive_scene interactive_scene_cfg")
_serve(
    "isaaclab.sensors",
    "sensors",
    """camera(camera camera_cfg camera_data camera_isp tiled_camera tiled_camera_cfg utils)
    contact_sensor(contact_force_marker contact_sensor contact_sensor_cfg contact_sensor_data)
    frame_transformer(frame_transformer frame_transformer_cfg frame_transformer_data) imu(imu imu_cfg imu_data)
    joint_wrench(joint_wrench_sensor joint_wrench_sensor_cfg joint_wrench_sensor_data) pva(pva pva_cfg pva_data)
    ray_caster(multi_mesh_ray_caster multi_mesh_ray_caster_camera multi_mesh_ray_caster_camera_cfg
    multi_mesh_ray_caster_camera_data multi_mesh_ray_caster_cfg multi_mesh_ray_caster_data ray_cast_utils ray_caster
    ray_caster_camera ray_caster_camera_cfg ray_caster_cfg ray_caster_data) ray_caster.patterns(patterns patterns_cfg)
    sensor_base sensor_base_cfg""",
)
_serve(
    "isaaclab.sim",
    "sim",
    """converters(asset_converter_base asset_converter_base_cfg mesh_converter mesh_converter_cfg mjcf_converter
    mjcf_converter_cfg urdf_converter urdf_converter_cfg) schemas(backend_hooks schemas schemas_actuators schemas_cfg)
    simulation_cfg simulation_context spawners.from_files(from_files from_files_cfg) spawners.lights(lights lights_cfg)
    spawners.materials(physics_materials physics_materials_cfg visual_materials visual_materials_cfg)
    spawners.meshes(meshes meshes_cfg) spawners.sensors(sensors sensors_cfg) spawners.shapes(shapes shapes_cfg)
    spawners(spawner_cfg utils) spawners.wrappers(wrappers wrappers_cfg) utils(extensions legacy newton_model_utils
    prims queries semantics stage transforms) views(fabric_xform_selection frame_view usd_frame_view xform_prim_view
    xform_space_writer)""",
)
_serve(
    "isaaclab.terrains",
    "terrains",
    """config.rough height_field(hf_terrains hf_terrains_cfg utils) sub_terrain_cfg terrain_generator
    terrain_generator_cfg terrain_importer terrain_importer_cfg utils trimesh(mesh_terrains mesh_terrains_cfg utils)""",
)
_serve(
    "isaaclab.ui",
    "inert.ui",
    """live_plots.manager_live_plots widgets(image_plot line_plot manager_live_visualizer ui_visualizer_base
    ui_widget_wrapper) xr_widgets(instruction_widget scene_visualization teleop_visualization_manager)""",
)
_serve("isaaclab.visualizers", "inert.visualizers", "base_visualizer visualizer_cfg")
_serve(
    "isaaclab_assets",
    "robots",
    "robots(ant anymal cart_double_pendulum cartpole cassie franka humanoid kuka_allegro unitree universal_robots)",
)
_serve(
    "isaaclab_newton.assets",
    "assets",
    """articulation cable_object deformable_object rigid_object rigid_object_collection mpm_object.mpm_object_cfg""",
)
_serve(
    "isaaclab_newton.envs",
    "mdp",
    """mdp.actions(newton_ik_actions newton_ik_actions_cfg newton_task_space_actions newton_task_space_actions_cfg)
    mdp.events""",
)
_serve(
    "isaaclab_newton.physics",
    "physics",
    """featherstone_manager_cfg kamino_manager_cfg mjwarp_manager_cfg mpm_manager_cfg newton_collision_cfg
    newton_builder_cfg newton_manager newton_manager_cfg vbd_manager_cfg xpbd_manager_cfg""",
)
_serve("isaaclab_newton.renderers", "inert.renderers", "newton_warp_renderer_cfg")
_serve(
    "isaaclab_newton.sensors",
    "sensors",
    """contact_sensor.contact_sensor_cfg frame_transformer imu joint_wrench pva ray_caster.newton_raycast_sensor_cfg""",
)
_serve(
    "isaaclab_newton.sim",
    "sim",
    """schemas.schemas_cfg spawners.materials(physics_materials physics_materials_cfg) spawners.mpm(mpm mpm_cfg
    visualization) views""",
)
_serve("isaaclab_ov.assets", "assets", "articulation deformable_object rigid_object rigid_object_collection")
_serve("isaaclab_ov.envs", "mdp", "mdp.events")
_serve("isaaclab_ov.physics", "physics", "ovphysx_manager ovphysx_manager_cfg")
_serve("isaaclab_ov.renderers", "inert.renderers", "ovrtx_renderer_cfg")
_serve(
    "isaaclab_ov.sensors",
    "sensors",
    """contact_sensor.contact_sensor_cfg frame_transformer imu joint_wrench pva ray_caster""",
)
_serve("isaaclab_ov.sim", "sim", "views")
_serve(
    "isaaclab_physx.assets",
    "assets",
    """articulation(articulation articulation_data) deformable_object rigid_object(rigid_object rigid_object_data)
    rigid_object_collection surface_gripper.surface_gripper_cfg""",
)
_serve("isaaclab_physx.envs", "mdp", "mdp.events")
_serve("isaaclab_physx.physics", "physics", "physx_manager physx_manager_cfg")
_serve("isaaclab_physx.renderers", "inert.renderers", "isaac_rtx_renderer_cfg")
_serve(
    "isaaclab_physx.sensors",
    "sensors",
    """contact_sensor.contact_sensor_cfg frame_transformer imu joint_wrench pva ray_caster""",
)
_serve("isaaclab_physx.sim", "sim", "schemas.schemas_cfg spawners.materials.physics_materials_cfg views")
_serve("isaaclab_rl", "rl.verbs rl.verbs.requests", "entrypoints(api dispatch)")
_serve("isaaclab_rl.rsl_rl", "rl.rsl_rl", "distillation_cfg exporter rl_cfg rnd_cfg symmetry_cfg utils vecenv_wrapper")
_serve("isaaclab_rl.utils", "rl.pretrained rl.env_types", "env_types pretrained_checkpoint")
_serve(
    "isaaclab_visualizers",
    "inert.visualizers",
    """kit.kit_visualizer_cfg rerun.rerun_visualizer_cfg viser.viser_visualizer_cfg""",
)
_serve("isaaclab.devices.openxr.retargeters", "inert.devices", _RETARGETERS)
_serve("isaaclab.controllers.pink_ik", "controllers", "local_frame_task null_space_posture_task pink_ik_cfg")
_serve("isaaclab.utils.leapp", "inert.exports")
_serve("isaaclab_newton.controllers.ik", "controllers", "newton_ik_objectives_cfg newton_ik_solver_cfg")
_serve("isaaclab_visualizers.newton", "inert.visualizers", "newton_visualizer_cfg")
_serve("isaaclab_contrib.coupling", "inert.contrib", "coupler_cfg")
_serve("isaaclab_contrib.sensors.tacsl_sensor", "inert.contrib", "visuotactile_sensor_cfg")
_serve("isaaclab_rl.torchrl", "inert.trainers", "ppo_cfg")
_serve("isaaclab_teleop", "inert.devices", "isaac_teleop_cfg xr_cfg")
_serve("isaaclab_rl.sb3", "rl.sb3")
_serve("isaaclab_rl.skrl", "rl.skrl")

_serve("carb", "kit.carb")
_serve("carb.settings", "kit.carb")
_serve("omni.ext", "kit.extensions")
_serve("omni.log", "kit.log")
_serve("omni.replicator.core", "kit.replicator kit.absent")
_serve("isaacsim.core.utils.carb", "kit.carb")
_serve("isaacsim.core.utils.extensions", "kit.extensions")
_serve("isaacsim.core.utils.torch", "kit.torch_utils", "maths rotations transformations")
_serve("isaacsim.core.utils.prims", "sim kit.absent")
_serve("isaacsim.core.utils.stage", "sim kit.absent")
_serve("isaacsim.core.version", "kit.extensions")
for _name in """carb.input omni.appwindow omni.client omni.kit.app omni.kit.commands omni.kit.viewport.utility
omni.physics.tensors omni.physics.tensors.impl.api omni.physx omni.physx.scripts.utils
omni.timeline omni.ui omni.usd isaacsim.core.cloner isaacsim.core.prims isaacsim.core.simulation_manager
isaacsim.core.utils.bounds isaacsim.core.utils.viewports isaacsim.util.debug_draw""".split():
    _serve(_name, "kit.absent")

PACKAGES = frozenset(name for name in PROVIDERS if "." not in name)

USERS_COPY_FIRST = ["isaaclab_assets", "isaaclab_contrib", "isaaclab_rl.rl_games", "isaaclab_rl.torchrl"]
"""These modules, and all below them, come from the user's own Isaac Lab where there is one."""

NEVER_USERS_COPY = ["isaaclab_contrib.coupling", "isaaclab_contrib.sensors.tacsl_sensor"]
"""But for these, which would load other engines and OpenCV only to name a cfg."""

HIDDEN_BY_A_FUNCTION = ["isaaclab.utils.configclass"]
"""As attributes of their packages, these are the functions of the same name."""

_SINCE_3_0 = ["isaaclab_newton", "isaaclab_ov", "isaaclab_physx", "isaaclab_teleop", "isaaclab_visualizers"]

WITHOUT_KIT = "Kit does not run here. Use the scene's assets and sensors, `isaaclab.sim`, or `pxr` on the stage."

_OWN_TRAINER = "It comes from your copy of Isaac Lab. Or train with rsl_rl, skrl or Stable-Baselines3."
_OTHER_ENGINE = "The engine's own objects are out of reach. Use the scene's assets and sensors."

_INSTEAD = {
    **dict.fromkeys(["carb", "isaacsim", "omni"], WITHOUT_KIT),
    **dict.fromkeys(["isaaclab_newton", "isaaclab_ov", "isaaclab_physx", "isaaclab.physics"], _OTHER_ENGINE),
    **dict.fromkeys(["isaaclab_rl.rl_games", "isaaclab_rl.torchrl"], _OWN_TRAINER),
    **dict.fromkeys(
        ["isaaclab.devices", "isaaclab_teleop"],
        "There is no teleoperation. Read the device with a library of its own, and write the command to the env.",
    ),
    **dict.fromkeys(
        ["isaaclab.ui", "isaaclab.envs.ui", "isaaclab.markers", "isaaclab.visualizers", "isaaclab_visualizers"],
        "Isaac Lab's windows are not opened. Watch an env with one of isogym's visualizers.",
    ),
    "isaaclab": "docs/isaac-lab.md says what isogym offers.",
    "isaaclab.actuators": "Choose one of the actuator cfgs, or subclass an actuator and set `class_type`.",
    "isaaclab.app": "Start with AppLauncher, or with `isogym isaaclab`.",
    "isaaclab.assets": "Use an Articulation, a RigidObject or a RigidObjectCollection.",
    "isaaclab.benchmark": "Use `isogym benchmark`.",
    "isaaclab.cloner": "An InteractiveScene clones its envs itself.",
    "isaaclab.controllers": "Use DifferentialIKController, OperationalSpaceController or JointImpedanceController.",
    "isaaclab.envs.mdp": "If it is a task's own term, import it from that task's `mdp`. Or write it in torch.",
    "isaaclab.renderers": "Read a Camera's `data.output`.",
    "isaaclab.scene_data": "Read the `data` of the scene's assets.",
    "isaaclab.sensors": "Use a contact sensor, a ray caster, a camera, an IMU or a frame transformer.",
    "isaaclab.sim": "Describe it by a spawner's cfg, or edit `get_current_stage()` with `pxr` before the first reset.",
    "isaaclab.terrains": "Choose one of the terrain cfgs, or give a SubTerrainBaseCfg a `function` of your own.",
    "isaaclab.utils.datasets": "Write the tensors yourself, with h5py or `torch.save`.",
    "isaaclab.utils.leapp": "`isogym isaaclab play` exports the policy as TorchScript and ONNX.",
    "isaaclab.utils.logger": "Use Python's `logging`.",
    "isaaclab.utils.warp": "Write the kernel yourself, over an array's `.warp` or `wp.from_torch`.",
    "isaaclab_assets": "Only the common robots are built in. For the others, put your Isaac Lab on PYTHONPATH.",
    "isaaclab_contrib": "It comes from your copy of Isaac Lab. Put that on PYTHONPATH.",
    "isaaclab_rl": "Use `isogym isaaclab train` and `play`, or a trainer's wrapper in a script of your own.",
}
"""What to use in place of a missing name, by the innermost package that holds it."""


def under(name: str, packages: Iterable[str]) -> bool:
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def is_served(name: str) -> bool:
    return name in PROVIDERS and not (versions.is_2x() and under(name, _SINCE_3_0))


def starred_submodules(package: str) -> dict[str, str]:
    """2.x builds these packages by star imports, so that `mdp.joint_actions` is a module from two levels down."""
    if not (versions.is_2x() and under(package, ["isaaclab.envs.mdp", "isaaclab.sim"])):
        return {}
    deepest_first = sorted((name for name in PROVIDERS if name.startswith(f"{package}.")), key=len, reverse=True)
    return {name.rpartition(".")[2]: name for name in deepest_first}


def advice_for(name: str) -> str:
    """What to use in place of a module or a name that is not served."""
    return _INSTEAD[max((package for package in _INSTEAD if under(name, [package])), key=len)]
