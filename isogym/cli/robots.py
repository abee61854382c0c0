"""`isogym inspect` and `isogym convert`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from isogym.cli.common import refuse_tokens, require_writable
from isogym.errors import ConfigError, unknown_name

_WRITTEN = (".usda", ".usd", ".usdc")


@dataclass
class _RobotFile:
    file: Positional[Path]
    """A USD, URDF or MJCF file."""
    fix_base: bool | None = field(default=None, kw_only=True)
    """By default, as the file has it."""
    self_collision: bool | None = field(default=None, kw_only=True)
    merge_fixed_joints: bool = field(default=False, kw_only=True)
    ignore: tuple[str, ...] = field(default=(), kw_only=True)
    """What to leave out, such as tendons."""
    packages: dict[str, Path] = field(default_factory=dict, kw_only=True)
    """Pairs of a package:// name and its folder."""

    def cfg(self, is_scene: bool = False) -> Any:
        from isogym.usd import FileCfg, SceneFileCfg

        flags = {name: getattr(self, name) for name in ("fix_base", "self_collision", "merge_fixed_joints")}
        kind = SceneFileCfg if is_scene else FileCfg
        return kind(self.file, list(self.ignore), packages=dict(self.packages), **flags)


@dataclass
class Inspect(_RobotFile):
    """Print a robot's tree, masses and limits, the values that look wrong, and what becomes of each attribute."""

    scene: bool = field(default=False, kw_only=True)
    """Take the file as load_scene does, with an entity for each tree of bodies."""

    def run(self, tokens: list[str]) -> None:
        refuse_tokens("inspect", tokens)
        from isogym.usd.inspection import describe_file

        print(describe_file(self.cfg(self.scene)))


@dataclass
class Convert(_RobotFile):
    """Write a robot as one USD file, with its meshes inside, and its textures in a folder beside it."""

    output: Positional[Path | None] = None
    """By default, a .usda file beside it."""
    overwrite: bool = False

    def run(self, tokens: list[str]) -> None:
        refuse_tokens("convert", tokens)
        output = self.output or self.file.with_suffix(".usda")
        if output.suffix not in _WRITTEN:
            raise unknown_name("USD format", output.suffix, _WRITTEN)
        if output.exists() and not self.overwrite:
            raise ConfigError(f"{output} exists. Name another file, or pass --overwrite.")
        from isogym.usd.inspection import converted
        from isogym.usd.looks.packing import pack_textures

        layer, model = converted(self.cfg())
        require_writable(output)
        textures = pack_textures(layer, output)
        layer.Export(str(output))
        print(f"Wrote {output}: {len(model.bodies)} links and {len(model.joints)} joints.")
        if textures:
            print(f"Its {textures} texture(s) are in {output.with_name(f'{output.stem}_textures')}.")
