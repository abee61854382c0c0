"""The cfgs of Isaac Lab's renderers. Whichever a camera names, isogym's ray tracer draws its images."""

from isogym.isaaclab import unsupported as _unsupported

_WHY = "isogym's ray tracer draws the images"

RendererCfg = _unsupported.inert_cfg("RendererCfg", _WHY, renderer_type="default")
IsaacRtxRendererGlobalSettingsCfg = _unsupported.open_cfg("IsaacRtxRendererGlobalSettingsCfg")
IsaacRtxRendererCfg = _unsupported.inert_cfg(
    "IsaacRtxRendererCfg",
    _WHY,
    RendererCfg,
    renderer_type="isaac_rtx",
    global_settings=IsaacRtxRendererGlobalSettingsCfg(),
)
NewtonWarpRendererCfg = _unsupported.inert_cfg("NewtonWarpRendererCfg", _WHY, RendererCfg, renderer_type="newton_warp")
OVRTXRendererCfg = _unsupported.inert_cfg("OVRTXRendererCfg", _WHY, RendererCfg, renderer_type="ovrtx")

UNSUPPORTED = dict.fromkeys(
    ["BaseRenderer", "IsaacRtxRenderer", "NewtonWarpRenderer", "OVRTXRenderer"], "Read a Camera's `data.output`."
)
