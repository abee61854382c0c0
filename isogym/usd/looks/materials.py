"""What a USD material paints: its diffuse colour or texture, and its opacity."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Usd, UsdShade

from isogym.usd.looks.images import ImageSource, read_image
from isogym.usd.looks.textures import Color

WHITE = (1.0, 1.0, 1.0)
_COLORS = ("diffuseColor", "diffuse_color_constant", "diffuse_reflection_color", "base_color", "base_color_factor")
"""As UsdPreviewSurface, OmniPBR, OmniSurface, MaterialX and glTF's MDL name it."""
_MDL_IMAGES = ("diffuse_texture", "diffuse_reflection_color_image")
DRAWN_INPUTS = re.compile(
    "|".join([*_COLORS, *_MDL_IMAGES])
    + "|diffuse_tint|texture_(scale|rotate|translate)|project_uvw|opacity(_constant)?|enable_opacity"
    + "|file|st|in|varname|scale|rotation|translation|wrap[ST]|sourceColorSpace"
)
_MOST_TRANSFORMS = 8
"""In a row, which bounds a ring of them."""

Note = Callable[[str, Usd.Prim], None]
"""Takes what is not drawn, and the prim that has it."""


@dataclass
class Paint:
    """A field that is None is left to the shape's own display colour and opacity."""

    color: Color | None = None
    opacity: float | None = None
    image: ImageSource | None = None
    primvar: str | None = "st"
    """The name of the image's coordinates, or None if it is projected. With no image or colour, that of the colours."""
    transform: np.ndarray = field(default_factory=lambda: np.eye(3)[:2])
    """`[2, 3]`, from those coordinates, with a 1 appended, to the image's."""
    repeats: bool = True


def bound_material(prim: Usd.Prim) -> UsdShade.Material | None:
    """The one that says how it looks, if any does."""
    binding = UsdShade.MaterialBindingAPI(prim)
    materials = (binding.ComputeBoundMaterial(each)[0] for each in (UsdShade.Tokens.preview, UsdShade.Tokens.full))
    return next((each for each in materials if each and _surface(each)), None)


def _surface(material: UsdShade.Material) -> UsdShade.Shader | None:
    return next(filter(None, (material.ComputeSurfaceSource(each)[0] for each in ("", "mdl", "mtlx"))), None)


def source_of(shader: UsdShade.Shader, name: str) -> Usd.Attribute | None:
    """The attribute that gives an input its value, through any connections: an input, or another shader's output."""
    port = shader.GetInput(name)
    return next(iter(port.GetValueProducingAttributes()), port.GetAttr()) if port else None


def _value(shader: UsdShade.Shader, name: str, default: Any = None) -> Any:
    value = None if (source := source_of(shader, name)) is None else source.Get()
    return default if value is None else value


def _node(shader: UsdShade.Shader, name: str) -> UsdShade.Shader | None:
    """The shader that computes an input."""
    source = source_of(shader, name)
    return UsdShade.Shader(source.GetPrim()) if source and UsdShade.Output.IsOutput(source) else None


def _rgb(value: Any) -> Color:
    return tuple(np.resize(np.array(value, float), 3).tolist())


def read_paint(material: UsdShade.Material, note: Note) -> Paint:
    """From its UsdPreviewSurface, or else from the diffuse inputs of its MDL or MaterialX shader."""
    surface: UsdShade.Shader = _surface(material)
    name = next((each for each in _COLORS if surface.GetInput(each)), _COLORS[0])
    opacity = _value(surface, "opacity_constant" if _value(surface, "enable_opacity") else "opacity")
    paint = Paint(opacity=opacity if isinstance(opacity, float) else None, primvar="displayColor")
    for port in surface.GetInputs():
        if (other := port.GetBaseName()) not in (name, *_MDL_IMAGES) and _is_mapped(surface, other):
            note(f"the map of {other}", material.GetPrim())
    images = (read_image(source) for each in _MDL_IMAGES if (source := source_of(surface, each)))
    if image := next(filter(None, images), None):
        paint.image, paint.color = image, _rgb(_value(surface, "diffuse_tint", WHITE))
        paint.primvar = None if _value(surface, "project_uvw") else "st"
        paint.transform = _affine(surface, "texture_scale", "texture_rotate", "texture_translate")[:2]
    elif not (node := _node(surface, name)):
        if (color := _value(surface, name)) is not None:
            paint.color = _rgb(np.multiply(_rgb(color), _rgb(_value(surface, "diffuse_tint", WHITE))))
        elif surface.GetShaderId() != "UsdPreviewSurface":
            note("a shader with no diffuse colour", material.GetPrim())
    elif varname := _value(node, "varname"):
        paint.primvar = str(varname)
    elif (file := source_of(node, "file")) and (image := read_image(file)):
        paint.image, paint.color = image, _rgb(_value(node, "scale", WHITE))
        paint.repeats = not {_value(node, "wrapS"), _value(node, "wrapT")} & {"clamp", "mirror", "black"}
        paint.primvar, paint.transform = _coordinates(_node(node, "st"))
        if any(_rgb(_value(node, "bias", 0))):
            note("a texture's bias", material.GetPrim())
    else:
        note("a colour that a shader computes", material.GetPrim())
    return paint


def _is_mapped(surface: UsdShade.Shader, name: str) -> bool:
    return bool(_node(surface, name) or getattr(_value(surface, name), "path", ""))


def _coordinates(node: UsdShade.Shader | None) -> tuple[str, np.ndarray]:
    """The primvar that a chain of UsdTransform2d begins with, and their product."""
    transform = np.eye(3)
    for _ in range(_MOST_TRANSFORMS):
        if node and node.GetShaderId() == "UsdTransform2d":
            transform, node = transform @ _affine(node, "scale", "rotation", "translation"), _node(node, "in")
    return str(_value(node, "varname", "st")) if node else "st", transform[:2]


def _affine(shader: UsdShade.Shader, scale: str, degrees: str, shift: str) -> np.ndarray:
    """`[3, 3]`, which applies these three inputs in turn."""
    matrix, angle = np.eye(3), np.radians(_value(shader, degrees, 0.0))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix[:2, :2], matrix[:2, 2] = turn * np.array(_value(shader, scale, 1.0)), np.array(_value(shader, shift, 0.0))
    return matrix
