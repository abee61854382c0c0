"""Another import path for `isogym.model.hulls`."""

from isogym.model.hulls import MAX_HULL_VERTICES, hull_faces, hull_solid, hull_vertices

__all__ = ["MAX_HULL_VERTICES", "hull_faces", "hull_solid", "hull_vertices"]
