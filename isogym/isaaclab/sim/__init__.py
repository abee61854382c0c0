"""`isaaclab.sim`, and the same module of each backend package."""

from isogym.isaaclab import unsupported as _unsupported
from isogym.isaaclab.physics import PhysxCfg
from isogym.isaaclab.sim.building import build_simulation_context
from isogym.isaaclab.sim.context import SimulationContext
from isogym.isaaclab.sim.materials import *
from isogym.isaaclab.sim.schemas import *
from isogym.isaaclab.sim.simulation_cfg import RenderCfg, SimulationCfg
from isogym.isaaclab.sim.spawner_cfg import *
from isogym.isaaclab.sim.spawning import *
from isogym.isaaclab.sim.stage import *

_READ = "isogym reads URDF and MJCF itself: spawn a UrdfFileCfg or an MjcfFileCfg."
_PROPS = "Give the spawner's cfg these properties, or edit `get_current_stage()` with pxr before the first reset."
UrdfConverter = _unsupported.refused("UrdfConverter", _READ)
MjcfConverter = _unsupported.refused("MjcfConverter", _READ)
MeshConverter = _unsupported.refused("MeshConverter", "Name the mesh in a URDF, and spawn that.")
enable_extension = _unsupported.refused("enable_extension", "Kit does not run here.")
resolve_matching_prims_from_source = _unsupported.refused(
    "resolve_matching_prims_from_source", "The stage holds only the first env: use find_matching_prims."
)

UNSUPPORTED = {
    f"{verb}_{kind}_properties": _PROPS
    for verb in ("define", "modify")
    for kind in ("articulation_root", "collision", "deformable_body", "joint_drive", "mass", "rigid_body")
}
UNSUPPORTED |= dict.fromkeys(["bind_physics_material", "bind_visual_material", "spawn_rigid_body_material"], _PROPS)
UNSUPPORTED |= dict.fromkeys(["activate_contact_sensors", "make_uninstanceable"], "Nothing needs it: drop the call.")
UNSUPPORTED["select_usd_variants"] = "Give the UsdFileCfg `variants`."
UNSUPPORTED |= dict.fromkeys(["FrameView", "XformPrimView"], "Read an asset's `data`, or use a FrameTransformerCfg.")
