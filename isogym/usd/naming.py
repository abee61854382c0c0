"""Prims under the names that a file gives."""

from pxr import Tf, Usd

from isogym.usd.schemas import NAME, set_attribute


def child(parent: Usd.Prim, name: str, kind: str, keeps_name: bool = False) -> Usd.Prim:
    """A name from a file may hold any text, or be there twice."""
    valid = Tf.MakeValidIdentifier(name)
    while parent.GetChild(valid):
        valid += "_"
    prim = parent.GetStage().DefinePrim(parent.GetPath().AppendChild(valid), kind)
    set_attribute(prim, NAME, name if keeps_name and valid != name else None)
    return prim
