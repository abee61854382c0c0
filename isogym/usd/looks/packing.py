"""A converted file's textures, as image files beside it."""

import hashlib
import io
from pathlib import Path, PurePosixPath

from pxr import Sdf, Tf, Usd, UsdLux, UsdShade

from isogym.usd.attributes import prims_under
from isogym.usd.looks.images import EMBEDDED, ImageSource, read_image


def pack_textures(layer: Sdf.Layer, output: Path) -> int:
    """Write each image of a flat layer into the folder `<output's stem>_textures`, and point the layer at those files.

    Returns their number. An image that cannot be read warns, and stays as it is stated.
    """
    stage, folder = Usd.Stage.Open(layer), output.with_name(f"{output.stem}_textures")
    names: dict[ImageSource, str | None] = {}
    for prim in prims_under(stage.GetPseudoRoot()):
        if not (prim.IsA(UsdShade.Shader) or prim.IsA(UsdShade.NodeGraph) or prim.HasAPI(UsdLux.LightAPI)):
            continue
        for file in prim.GetAttributes():
            is_image = file.GetName().startswith("inputs:") and file.GetTypeName() == Sdf.ValueTypeNames.Asset
            if is_image and (source := read_image(file)):
                if source not in names:
                    names[source] = _write(source, folder)
                if name := names[source]:
                    file.Set(f"./{folder.name}/{name}")
                    for each in EMBEDDED:
                        prim.RemoveProperty(each)
    return len(set(names.values()) - {None})


def _write(source: ImageSource, folder: Path) -> str | None:
    """Its name has a digest of its bytes, so that no other image is written over."""
    from PIL import Image  # slow to import

    stated = PurePosixPath(source.name.rstrip("]").rpartition("[")[2])
    try:
        data, suffix = (source.encoded(), stated.suffix) if source.is_file else (b"", ".png")
    except (OSError, ValueError):
        source.decode()  # which warns
        return None
    if not source.is_file:
        if (pixels := source.try_decode()) is None:
            return None
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
        data = buffer.getvalue()
    stem = Tf.MakeValidIdentifier(stated.stem)[:64]
    folder.mkdir(exist_ok=True)
    (folder / (name := f"{stem}_{hashlib.sha256(data).hexdigest()[:8]}{suffix}")).write_bytes(data)
    return name
