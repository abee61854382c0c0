"""Writing how a shape looks, as UsdPreviewSurface materials and primvars."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

from isogym.usd.attributes import authored, prims_under
from isogym.usd.looks.images import ImageSource, write_image
from isogym.usd.looks.materials import WHITE, bound_material
from isogym.usd.looks.textures import Color

PROJECTION = "isogym:projection"
PROJECTION_MATRIX, PROJECTION_REPEAT = f"{PROJECTION}:matrix", f"{PROJECTION}:repeat"
DRAWN_HALF_SIZES = "isogym:drawnHalfSizes"
"""On an MJCF plane: how far along its X and its Y it is drawn, m. They are 0 if it is hidden, and may be infinite."""
SHOWN_SITE = "isogym:shownSite"
"""On a site that MuJoCo draws. To other programs, every site is a guide."""
_KINDS = Sdf.ValueTypeNames


@dataclass
class Varying:
    """Values that vary over a mesh."""

    values: np.ndarray
    """`[K, 2]` or `[K, 3]`."""
    indices: np.ndarray | None = None
    """`[T, 3]`, the value at each corner of each triangle. Without them, there is one value for each point."""


@dataclass
class Mapping:
    """A `Projection` for points in a prim's own space, before its scale. Its kind may also be one of `wrapped`'s."""

    kind: str
    matrix: np.ndarray
    repeat: tuple[float, float] = (1.0, 1.0)


@dataclass
class Appearance:
    """All that an importer found of how one geometry looks."""

    color: Color | None = None
    opacity: float = 1.0
    image: ImageSource | None = None
    projection: Mapping | None = None
    uvs: Varying | None = None
    normals: Varying | None = None
    colors: Varying | None = None
    is_two_sided: bool = False


def define_surface(
    prim: Usd.Prim, color: Color, opacity: float, image: ImageSource | None, repeat: tuple[float, float] = (1.0, 1.0)
) -> UsdShade.Material:
    """Make a prim a material whose `color` multiplies its image, if it has one."""
    stage, path = prim.GetStage(), prim.GetPath()

    def shader(name: str, kind: str, **inputs: tuple[Any, Any]) -> UsdShade.Shader:
        """Each input is a type, with a value or an output."""
        (node := UsdShade.Shader.Define(stage, path.AppendChild(name))).CreateIdAttr(kind)
        for key, (value_type, value) in inputs.items():
            port = node.CreateInput(key, value_type)
            port.ConnectToSource(value) if isinstance(value, UsdShade.Output) else port.Set(value)
        return node

    diffuse = Gf.Vec3f(*color)
    if image:
        node = shader("st", "UsdPrimvarReader_float2", varname=(_KINDS.String, "st"))
        if tuple(repeat) != (1, 1):
            source = {"in": (_KINDS.Float2, node.CreateOutput("result", _KINDS.Float2))}
            node = shader("repeat", "UsdTransform2d", scale=(_KINDS.Float2, Gf.Vec2f(*repeat)), **source)
        texture = shader(
            "texture",
            "UsdUVTexture",
            st=(_KINDS.Float2, node.CreateOutput("result", _KINDS.Float2)),
            scale=(_KINDS.Float4, Gf.Vec4f(*color, 1)),
            wrapS=(_KINDS.Token, "repeat"),
            wrapT=(_KINDS.Token, "repeat"),
        )
        write_image(texture.CreateInput("file", _KINDS.Asset).GetAttr(), image)
        diffuse = texture.CreateOutput("rgb", _KINDS.Float3)
    inputs = {"diffuseColor": (_KINDS.Color3f, diffuse), "opacity": (_KINDS.Float, float(opacity))}
    surface = shader("surface", "UsdPreviewSurface", **inputs).CreateOutput("surface", _KINDS.Token)
    (material := UsdShade.Material.Define(stage, path)).CreateSurfaceOutput().ConnectToSource(surface)
    return material


def paint_over(
    root: Usd.Prim, color: Color, opacity: float, image: ImageSource | None, repeat: tuple[float, float]
) -> None:
    """Give every shape at or under a prim one colour, or one image, whatever it had."""
    prims = list(prims_under(root))
    for prim in (each for each in prims if each.IsA(UsdGeom.Gprim)):
        UsdGeom.Gprim(prim).CreateDisplayColorAttr([Gf.Vec3f(*color)])
        if opacity != 1 or authored(prim, "primvars:displayOpacity"):
            UsdGeom.Gprim(prim).CreateDisplayOpacityAttr([opacity])
        if authored(prim, PROJECTION):
            prim.GetAttribute(PROJECTION).Block()
    if image or any(bound_material(each) for each in prims if each.IsA(UsdGeom.Gprim) or each.IsA(UsdGeom.Subset)):
        prim = root.GetStage().DefinePrim(root.GetPath().AppendChild("isogym_look"))
        material = define_surface(prim, WHITE if image else color, opacity, image, repeat)
        # A binding for all purposes would also hide a physics material that is bound that way.
        strength, purpose = UsdShade.Tokens.strongerThanDescendants, UsdShade.Tokens.preview
        UsdShade.MaterialBindingAPI.Apply(root).Bind(material, strength, purpose)


def write_appearance(prim: Usd.Prim, appearance: Appearance) -> None:
    """All of it but its image, which needs a material."""
    shape = UsdGeom.Gprim(prim)
    if appearance.color is not None and appearance.colors is None:
        shape.CreateDisplayColorAttr([Gf.Vec3f(*appearance.color)])
    if appearance.opacity != 1:
        shape.CreateDisplayOpacityAttr([appearance.opacity])
    if appearance.is_two_sided:
        shape.CreateDoubleSidedAttr(True)
    if projection := appearance.projection:
        prim.CreateAttribute(PROJECTION, _KINDS.Token).Set(projection.kind)
        prim.CreateAttribute(PROJECTION_MATRIX, _KINDS.DoubleArray).Set(projection.matrix.ravel().tolist())
        prim.CreateAttribute(PROJECTION_REPEAT, _KINDS.Double2).Set(projection.repeat)
    for name, kind, varying in (
        ("st", _KINDS.TexCoord2fArray, appearance.uvs),
        ("normals", _KINDS.Normal3fArray, appearance.normals),
        ("displayColor", _KINDS.Color3fArray, appearance.colors),
    ):
        if varying:
            spread = UsdGeom.Tokens.vertex if varying.indices is None else UsdGeom.Tokens.faceVarying
            primvar = UsdGeom.PrimvarsAPI(prim).CreatePrimvar(name, kind, spread)
            primvar.Set(kind.type.pythonClass.FromNumpy(np.ascontiguousarray(varying.values, np.float32)))
            if varying.indices is not None:
                primvar.SetIndices(Vt.IntArray.FromNumpy(varying.indices.astype(np.int32).ravel()))
