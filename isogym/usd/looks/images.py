"""Where a texture's image comes from, on the stage, and its decoding."""

import io
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pxr import Ar, Sdf, Usd, Vt

from isogym.usd.attributes import authored
from isogym.usd.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MAX_TEXTURE_SIDE
from isogym.usd.looks.mujoco_textures import mujoco_pixels
from isogym.usd.looks.textures import Texture

logger = logging.getLogger("isogym")

EMBEDDED = _NAME, _DATA, _RECIPE, _FILES = tuple(f"isogym:image:{each}" for each in ("name", "data", "recipe", "files"))
"""On a texture's or a dome light's prim, in place of its file."""
_NEARLY_SOLID = 250
"""An alpha, of 255. Paint programs leave a little less than all of it here and there."""


@dataclass(frozen=True)
class ImageSource:
    """An image that has not been read: a file, the bytes of one, or a `<texture>` that MuJoCo makes."""

    name: str
    """The file's path, which may lead into a .usdz. For the other kinds, what a warning calls it."""
    data: bytes = b""
    recipe: str = ""
    """The `<texture>`'s settings, as JSON."""
    files: tuple[str, ...] = ()
    """The `<texture>`'s `file` and its six sides' files, each of which may be empty."""

    @property
    def is_file(self) -> bool:
        return not (self.data or self.recipe)

    def encoded(self) -> bytes:
        """The bytes of its file. Not for a recipe."""
        if self.data:
            return self.data
        resolver = Ar.GetResolver()
        if Path(self.name).is_dir() or not (asset := resolver.OpenAsset(resolver.Resolve(self.name))):
            raise FileNotFoundError("there is no such file")
        if asset.GetSize() > MAX_IMAGE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_IMAGE_BYTES >> 20} MiB")
        return bytes(asset.Read(asset.GetSize(), 0)) if asset.GetSize() else b""

    def decode(self) -> np.ndarray:
        """`[H, W, 3]` uint8, top row first. If it cannot be read, it warns and gives one white pixel."""
        return np.full((1, 1, 3), 255, np.uint8) if (pixels := self.try_decode()) is None else pixels

    def try_decode(self) -> np.ndarray | None:
        """The same, but None in place of that pixel."""
        try:
            if not self.recipe:
                return _pixels(self.encoded(), self.name)
            for file in filter(None, self.files):
                image_format(file)
            return mujoco_pixels(self.recipe, self.files)
        except (OSError, ValueError, SyntaxError) as error:  # the last is Pillow's, for a broken PNG
            logger.warning("The texture %s is drawn plain: %s.", self.name, " ".join(str(error).split()).rstrip("."))
            return None


def image_texture(path: str | Path) -> Texture:
    """A texture from an image file of any format that Pillow reads. The file is opened when its pixels are needed."""
    source = ImageSource(str(Path(path).expanduser().absolute()))
    return Texture(source.name, source.decode)


def image_format(file: str | io.BytesIO) -> str:
    """Such as "png", from its header alone. It raises a ValueError for what is no image, or has too many pixels."""
    from PIL import Image  # slow to import

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            fits, name = image.width * image.height <= MAX_IMAGE_PIXELS, str(image.format)
    except Image.DecompressionBombError:
        fits = False
    except Image.UnidentifiedImageError:
        raise ValueError("it is no image that Pillow reads. If it is a Git LFS pointer, fetch it") from None
    if not fits:
        raise ValueError(f"it has more than the limit of {MAX_IMAGE_PIXELS:,} pixels")
    return name.lower()


def _pixels(encoded: bytes, name: str) -> np.ndarray:
    from PIL import Image

    image_format(io.BytesIO(encoded))
    image: Image.Image = Image.open(io.BytesIO(encoded))
    image.draft("RGB", (MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "F":  # from 0 to 1
        image = Image.fromarray(np.rint(255 * np.nan_to_num(np.asarray(image)).clip(0, 1)).astype(np.uint8))
    if image.has_transparency_data and np.asarray(image := image.convert("RGBA"))[..., 3].min() < _NEARLY_SOLID:
        logger.warning("The texture %s has clear parts, which are drawn solid.", name)
    image = image.convert("RGB")
    image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
    return np.array(image)


def write_image(file: Usd.Attribute, source: ImageSource) -> None:
    """`file` is the asset input of a texture or of a dome light."""
    prim, kinds = file.GetPrim(), Sdf.ValueTypeNames
    if source.is_file and source.name.isprintable():  # USD refuses a path with a control character
        file.Set(source.name)
        return
    prim.CreateAttribute(_NAME, kinds.String).Set(source.name)
    if source.data:
        prim.CreateAttribute(_DATA, kinds.UCharArray).Set(Vt.UCharArray.FromNumpy(np.frombuffer(source.data, np.uint8)))
    elif source.recipe:
        prim.CreateAttribute(_RECIPE, kinds.String).Set(source.recipe)
        prim.CreateAttribute(_FILES, kinds.StringArray).Set(list(source.files))


def read_image(file: Usd.Attribute) -> ImageSource | None:
    """What `write_image` or a USD file put there, if anything."""
    prim = file.GetPrim()
    if name := authored(prim, _NAME):
        data = np.array(authored(prim, _DATA, default=()), np.uint8).tobytes()
        return ImageSource(name, data, authored(prim, _RECIPE, default=""), tuple(authored(prim, _FILES, default=())))
    if not (isinstance(asset := file.Get(), Sdf.AssetPath) and asset.path):
        return None
    if asset.resolvedPath:
        return ImageSource(asset.resolvedPath)
    layer = file.GetPropertyStack()[0].layer  # so that Windows' separators work, and a warning has the whole path
    return ImageSource(layer.ComputeAbsolutePath(asset.path.replace("\\", "/")))
