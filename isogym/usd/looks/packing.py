"""A converted file's textures, as image files beside it."""

import hashlib
import io
from pathlib import Path, PurePosixPath

from pxr import Sdf, Tf, Usd, UsdLux, UsdShade

from isogym.errors import ConfigError
from isogym.usd.attributes import prims_under
from isogym.usd.looks.images import EMBEDDED, ImageSource, image_format, read_image

_FOR_OTHER_PROGRAMS = (".exr", ".hdr", ".ies", ".ktx", ".ktx2", ".tx")
"""What a material or a light may name, and Pillow does not read."""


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
    stated = PurePosixPath(source.name.rstrip("]").rpartition("[")[2])
    if not (encoded := _encoded(source, stated.suffix.lower())):
        return None
    data, suffix = encoded
    name = f"{Tf.MakeValidIdentifier(stated.stem)[:64]}_{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
    try:
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    except OSError as error:
        raise ConfigError(f"Cannot write textures into the folder {folder}: {error.strerror}.") from None
    return name


def _encoded(source: ImageSource, suffix: str) -> tuple[bytes, str] | None:
    """A file's bytes and suffix. What is no image is not copied, since a robot's file may name any of the user's."""
    from PIL import Image  # slow to import

    if source.recipe:
        if (pixels := source.try_decode()) is None:
            return None
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
        return buffer.getvalue(), ".png"
    try:
        data = source.encoded()
        if source.is_file and (suffix in _FOR_OTHER_PROGRAMS or suffix in Image.registered_extensions()):
            return data, suffix
        return data, f".{image_format(io.BytesIO(data))}"
    except (OSError, ValueError):
        source.decode()  # which warns
        return None
