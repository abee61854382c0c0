"""From a visible prim to its `Visual`s."""

import dataclasses
import logging
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdShade

from isogym.usd.account import NOT_DRAWN, Account
from isogym.usd.attributes import authored, inherited, prims_under
from isogym.usd.faces import read_corners
from isogym.usd.frames import world_pose
from isogym.usd.looks.authoring import PROJECTION, PROJECTION_MATRIX, PROJECTION_REPEAT, SHOWN_SITE
from isogym.usd.looks.images import ImageSource
from isogym.usd.looks.materials import WHITE, Paint, bound_material, read_paint
from isogym.usd.looks.normals import unit
from isogym.usd.looks.textures import Look, Projection, Texture, corner_colors, wrapped
from isogym.usd.looks.visual import Visual, tessellate
from isogym.usd.scenery import WHOLE_FILE
from isogym.usd.schemas import axes_ending_along

logger = logging.getLogger("isogym")

DEFAULT_COLOR = (0.72, 0.74, 0.78)
SOLID_TYPES = ("Sphere", "Capsule", "Cylinder", "Cone", "Cube", "Mesh")
_DRAWN = (UsdGeom.Tokens.default_, UsdGeom.Tokens.render)


def is_visible(prim: Usd.Prim) -> bool:
    """Whether its purpose and visibility, and its ancestors', let it be drawn."""
    return UsdGeom.Imageable(prim).ComputePurpose() in _DRAWN and not _is_hidden(prim)


def _is_hidden(prim: Usd.Prim) -> bool:
    return UsdGeom.Imageable(prim).ComputeVisibility() == UsdGeom.Tokens.invisible


def _is_shown_site(prim: Usd.Prim) -> bool:
    return bool(authored(prim, SHOWN_SITE) and inherited(prim, WHOLE_FILE, False) and not _is_hidden(prim))


@dataclass
class _Corners:
    """Where each corner of a mesh's triangles finds its value, by a primvar's interpolation. Each is `[T, 3]`."""

    points: np.ndarray
    face_vertices: np.ndarray
    faces: np.ndarray

    def places(self, interpolation: str) -> np.ndarray:
        others = {"faceVarying": self.face_vertices, "uniform": self.faces, "constant": np.zeros_like(self.faces)}
        return others.get(interpolation, self.points)

    def of(self, triangles: np.ndarray) -> "_Corners":
        return _Corners(self.points[triangles], self.face_vertices[triangles], self.faces[triangles])


def parse_shape(prim: Usd.Prim, body: int, from_world: np.ndarray) -> Visual:
    """The bare geometry of a prim that rides on `body`, into whose frame the pose `from_world` leads."""
    return _shape(prim, body, from_world)[0]


def _shape(prim: Usd.Prim, body: int, from_world: np.ndarray) -> tuple[Visual, _Corners | None]:
    (pose, scale), kind, corners = world_pose(prim), prim.GetTypeName().lower(), None
    result = Visual(str(prim.GetPath()), "mesh", body, from_world @ pose, (), DEFAULT_COLOR)
    result.is_site = authored(prim, SHOWN_SITE, default=False)
    if kind == "cube":
        result.kind, result.size = "box", tuple(np.abs(scale) * prim.GetAttribute("size").Get() / 2)
        return result, None
    winding = 1 if scale.prod() > 0 else -1
    if kind == "mesh":
        points, indices, places, faces = read_corners(UsdGeom.Mesh(prim))
        triangles, places = indices[places], places[:, ::winding]
        corners = _Corners(indices[places], places, np.repeat(faces[:, None], 3, axis=1))
        result.is_two_sided = authored(prim, "doubleSided", default=False)
    elif kind == "plane":
        order, half = axes_ending_along(prim), [prim.GetAttribute(each).Get() / 2 for each in ("width", "length")]
        result.pose[:3, :3], scale = result.pose[:3, order], scale[order]
        points = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * [*half[:: 1 if order[2] == 2 else -1], 0]
        triangles, result.is_two_sided = np.array([(0, 1, 2), (0, 2, 3)]), authored(prim, "doubleSided", default=True)
    else:
        size = [prim.GetAttribute("radius").Get()]
        if kind != "sphere":
            order = axes_ending_along(prim)
            result.pose[:3, :3], scale = result.pose[:3, order], scale[order]
            size.append(prim.GetAttribute("height").Get() / 2)
        is_round = np.ptp(np.abs(scale[: 2 if kind == "cylinder" else 3])) < 1e-4 * abs(scale[0])
        if is_round and kind != "cone":
            result.kind, result.size = kind, tuple(np.abs(scale[[0, 2]][: len(size)]) * size)
            return result, None
        points, triangles = tessellate(kind, tuple(size))
    result.points, result.triangles = points * scale, triangles[:, ::winding]
    return result, corners


class LookReader:
    """Reads visuals that share their textures, and gathers what it cannot draw for one warning."""

    def __init__(self) -> None:
        self._textures: dict[Hashable, Texture] = {}
        self._paints: dict[tuple[Usd.Stage, Sdf.Path], Paint] = {}
        self._undrawn: dict[str, str] = {}
        """What is left out, with the first place that has it."""

    def note(self, what: str, prim: Usd.Prim) -> None:
        """Remember that something of this prim is not drawn."""
        self._undrawn.setdefault(what, str(prim.GetPath()))

    def warn(self) -> None:
        """Log all that was noted."""
        if lines := [f"{what} ({place})" for what, place in self._undrawn.items()]:
            logger.warning("Cameras and viewers do not draw:\n  %s", "\n  ".join(lines))

    def shapes_under(self, root: Usd.Prim) -> list[Usd.Prim]:
        """The visible prims that `visuals` takes. A plane is one if it states its size."""
        found, instancer = [], None
        for prim in prims_under(root):
            if instancer and prim.GetPath().HasPrefix(instancer):
                continue
            for entry in Account.load(prim).entries.values():
                if entry.reason == NOT_DRAWN:
                    self._undrawn.setdefault(entry.name, ", ".join(entry.places) or str(prim.GetPath()))
            kind = prim.GetTypeName()
            if not (
                (prim.IsA(UsdGeom.Gprim) or kind == "PointInstancer") and (is_visible(prim) or _is_shown_site(prim))
            ):
                continue
            if kind in SOLID_TYPES or (kind == "Plane" and authored(prim, "width")):
                found.append(prim)
            elif kind != "Plane":
                self.note(f"prims of the type {kind}", prim)
                instancer = prim.GetPath()
        return found

    def visuals(self, prim: Usd.Prim, body: int, from_world: np.ndarray) -> list[Visual]:
        """One for each material of a prim, as for `parse_shape`. What is empty or wholly clear is left out."""
        whole, corners = _shape(prim, body, from_world)
        if not (len(whole.triangles) if whole.kind == "mesh" else whole.size[0] > 0):
            return []
        in_world = np.linalg.inv(from_world) @ whole.pose
        parts = self._parts(prim, whole, corners) if corners else [(prim, whole, None)]
        for holder, visual, own in parts:
            self._paint(visual, prim, self._paint_of(holder), own, in_world)
            visual.stated_normals = self._normals(prim, own) if own else None
        return [visual for _, visual, _ in parts if visual.opacity > 0]

    def ground_look(self, prim: Usd.Prim) -> Look | None:
        """None unless it has a colour or a texture. Without a projection of its own, a texture spans a metre."""
        paint, color = self._paint_of(prim), _constant(prim, "displayColor")
        look = Look(paint.color or color or (), _opacity(prim, paint))
        if paint.image:
            look.texture, look.projection = self._laid(prim, paint.image, paint.transform, np.eye(4))
            if not (look.projection and look.projection.kind == "planar"):
                look.texture = _top_side(look.texture) if look.projection else look.texture
                look.projection = _planar(paint.transform, np.eye(4)[:3])
        return look if look.color and look.opacity > 0 else None

    def _laid(
        self, prim: Usd.Prim, image: ImageSource, transform: np.ndarray, in_world: np.ndarray
    ) -> tuple[Texture, Projection | None]:
        """The shared texture, and any projection that the prim states, for a frame with the pose `in_world`."""
        texture = self._textures.setdefault(image, Texture(image.name, image.decode))
        kind, numbers = authored(prim, PROJECTION), np.array(authored(prim, PROJECTION_MATRIX, default=()), float)
        if kind not in ("planar", "cube", "strip", "sphere", "cylinder") or numbers.shape != (12,):
            return texture, None
        (pose, scale), (across, up) = world_pose(prim), authored(prim, PROJECTION_REPEAT, default=(1.0, 1.0))
        matrix = numbers.reshape(3, 4) @ np.linalg.pinv(pose * [*scale, 1]) @ in_world
        if kind in ("sphere", "cylinder"):
            wound = self._textures.setdefault((image, kind, across, up), wrapped(texture, kind, (across, up)))
            return wound, Projection("strip", matrix)
        return texture, _planar(transform, matrix) if kind == "planar" else Projection(kind, matrix, (across, up))

    def _paint_of(self, prim: Usd.Prim) -> Paint:
        if not (material := bound_material(prim)):
            return Paint(primvar="displayColor")
        if (key := (prim.GetStage(), material.GetPath())) not in self._paints:
            self._paints[key] = read_paint(material, self.note)
        return self._paints[key]

    def _parts(self, prim: Usd.Prim, whole: Visual, corners: _Corners) -> list[tuple[Usd.Prim, Visual, Any]]:
        """The faces of each GeomSubset with a material, and then the rest, each with the prim that binds it."""
        subsets = [each for each in UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(prim)) if _binds_faces(each)]
        if not subsets:
            return [(prim, whole, corners)]
        parts, is_left = [], np.ones(len(whole.triangles), bool)
        for subset in [*subsets, None]:
            chosen = is_left & (np.isin(corners.faces[:, 0], subset.GetIndicesAttr().Get() or []) if subset else True)
            if chosen.any():
                holder, is_left = subset.GetPrim() if subset else prim, is_left & ~chosen
                used, triangles = np.unique(whole.triangles[chosen], return_inverse=True)
                geometry = {"points": whole.points[used], "triangles": triangles.reshape(-1, 3)}
                parts.append(
                    (holder, dataclasses.replace(whole, path=str(holder.GetPath()), **geometry), corners.of(chosen))
                )
        return parts

    def _paint(
        self, visual: Visual, prim: Usd.Prim, paint: Paint, corners: _Corners | None, in_world: np.ndarray
    ) -> None:
        visual.color = paint.color or _constant(prim, paint.primvar or "") or DEFAULT_COLOR
        visual.opacity = _opacity(prim, paint)
        if paint.image:
            visual.texture, visual.projection = self._laid(prim, paint.image, paint.transform, in_world)
            uvs = self._varying(prim, paint.primvar, corners, 2) if corners and paint.primvar else None
            if uvs is not None and not visual.projection:
                visual.uvs = uvs @ paint.transform[:, :2].T + paint.transform[:, 2]
                if not paint.repeats and np.abs(visual.uvs - 0.5).max() > 0.51:
                    self.note("a texture's wrap mode, as every texture repeats", prim)
            elif not visual.projection:
                visual.projection = _around(visual, paint)
        elif corners and paint.color is None:
            colors = self._varying(prim, paint.primvar or "", corners, 3)
            if colors is not None and np.ptp(colors, axis=(0, 1)).any():
                visual.color, (visual.texture, visual.uvs) = WHITE, corner_colors(visual.path, colors)

    def _normals(self, prim: Usd.Prim, corners: _Corners) -> np.ndarray | None:
        normals = self._varying(prim, "normals", corners, 3)
        if normals is None and (stated := authored(prim, "normals")):
            spread = UsdGeom.Mesh(prim).GetNormalsInterpolation()
            normals = self._at_corners(np.array(stated, float), corners.places(spread), "normals", prim)
        if normals is None or not (scale := world_pose(prim)[1]).all() or not normals.any(2).all():
            return None
        return unit(normals / scale)

    def _varying(self, prim: Usd.Prim, name: str, corners: _Corners, width: int) -> np.ndarray | None:
        """`[T, 3, width]`: a primvar at each corner, if the mesh has it."""
        primvars = UsdGeom.PrimvarsAPI(prim)
        primvar = primvars.GetPrimvar(name)
        if width == 2 and not (primvar and primvar.HasAuthoredValue()):  # exporters call it st0, uv, UVMap or map1
            stated = primvars.GetPrimvarsWithAuthoredValues()
            primvar = next((each for each in stated if each.GetTypeName().cppTypeName == "VtArray<GfVec2f>"), None)
        values = np.array(primvar.Get(Usd.TimeCode.EarliestTime()) or (), float) if primvar else np.zeros(0)
        if values.ndim != 2 or values.shape[1] < width or (len(values) == 1 and name == "displayColor"):
            return None
        places: np.ndarray | None = corners.places(primvar.GetInterpolation())
        if primvar.IsIndexed():
            places = self._at_corners(np.array(primvar.GetIndices(Usd.TimeCode.EarliestTime())), places, name, prim)
        return self._at_corners(values[:, :width], places, name, prim)

    def _at_corners(self, values: np.ndarray, places: Any, name: str, prim: Usd.Prim) -> np.ndarray | None:
        if places is not None and 0 <= places.min() <= places.max() < len(values) and np.isfinite(values).all():
            return values[places]
        self.note(f"a mesh's {name}, which do not fit its faces or are not finite", prim)
        return None


def _binds_faces(subset: UsdGeom.Subset) -> bool:
    binding = UsdShade.MaterialBindingAPI(subset.GetPrim())
    binds = any(binding.GetDirectBindingRel(purpose) for purpose in ("", "preview", "full"))
    return binds and subset.GetElementTypeAttr().Get() == UsdGeom.Tokens.face


def _constant(prim: Usd.Prim, name: str) -> Any:
    """The mean of a primvar that it has or inherits, or None."""
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name) if name else None
    values = np.array((primvar.Get() if primvar else None) or (), float)
    if not values.size or not np.isfinite(values).all():
        return None
    return float(values.mean()) if name == "displayOpacity" else tuple(np.atleast_2d(values).mean(0)[:3].tolist())


def _opacity(prim: Usd.Prim, paint: Paint) -> float:
    stated = (paint.opacity, _constant(prim, "displayOpacity"), 1.0)
    return min(next(each for each in stated if each is not None and not math.isnan(each)), 1.0)


def _planar(transform: np.ndarray, matrix: np.ndarray) -> Projection:
    """The plane projection by `matrix`, followed by a `Paint`'s transform."""
    return Projection("planar", np.vstack([transform @ np.vstack([matrix[:2], (0, 0, 0, 1)]), np.zeros(4)]))


def _around(visual: Visual, paint: Paint) -> Projection:
    """The whole image on each side of its bounding box."""
    if visual.kind == "mesh":
        centre, half = (visual.points.max(0) + visual.points.min(0)) / 2, np.ptp(visual.points, axis=0) / 2
    else:
        radius, height = visual.size[0], visual.size[-1] + visual.size[0] * (visual.kind == "capsule")
        centre, half = np.zeros(3), np.array(visual.size if visual.kind == "box" else (radius, radius, height))
    if (is_flat := half <= 1e-6 * half.max()).any():  # a sheet lies on one side of a box, and not through its middle
        centre, half = centre - is_flat * half.max(), np.where(is_flat, half.max() or 1.0, half)
    across, up = np.linalg.norm(paint.transform[:, :2], axis=1).tolist()
    return Projection("cube", np.column_stack([np.diag(1 / half), -centre / half]), (across, up))


def _top_side(strip: Texture) -> Texture:
    return Texture(strip.name, lambda: np.split(strip.pixels, 6)[4] if len(strip.pixels) > 1 else strip.pixels)
