from tests.isaaclab.yards import scene, version

__all__ = ["scene", "version"]
