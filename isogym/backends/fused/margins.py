"""How near two surfaces must be for a contact between them to be listed."""

from isogym.model import Adhesion, Ground, SceneModel, Shape

_NEVER = -1e9


class Margins:
    def __init__(self, scene: SceneModel) -> None:
        self._scene, transmissions = scene, (actuator.transmission for actuator in scene.actuators)
        self.gaps = {
            path: gap for each in transmissions if isinstance(each, Adhesion) for path, gap in each.gaps if gap
        }
        """By the path of a shape: how far beyond its margin adhesion reaches, m."""

    def between(self, first: Shape, second: Shape | Ground | None) -> float:
        """Metres. No ground, like one that the shape passes through, is never near enough."""
        if second is None or (isinstance(second, Ground) and not self._scene.touches_ground(first)):
            return _NEVER
        if pair := self._scene.contact_pair(first, second):
            return float(pair.margin)
        return float(first.margin + second.margin + self.gaps.get(first.path, 0.0) + self.gaps.get(second.path, 0.0))
