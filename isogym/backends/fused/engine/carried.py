"""Where each number lies that a step hands to the next. Stored env states hold them in this order."""

from isogym.backends.fused.engine.island import Island

PLANE_POINTS = {"sphere": 1, "capsule": 2, "cylinder": 6, "box": 8}
"""The number of points at which each kind of shape can touch a plane."""


class Carried:
    """The layout of `StepArguments.carried`.

    Each dict has the first column of a shape, joint or robot, by its number.
    """

    def __init__(self, island: Island, contact_size: int, bounds: int) -> None:
        """`bounds` counts the limits and frictions of lines."""
        self.size = 0
        self.plane: dict[int, int] = {}
        """A contact's impulse for each of the shape's points."""
        self.joints: dict[int, int] = {}
        """The impulses of its position limit and its dry friction."""
        self.mimics: dict[int, int] = {}
        self.drives: dict[int, int] = {}
        """The impulse of its effort and velocity limits, and the inertia beyond it."""
        self.roots: dict[int, int] = {}
        """What rounding took from its position."""
        self.spans: list[dict[str, range]] = []
        """Each robot's columns, by their names in a stored state."""
        by_body = sorted(enumerate(island.shapes), key=lambda each: island.body_of(each[1]))
        for robot in range(len(island.robots)):
            first, joints = self.size, range(*island.first_joint[robot : robot + 2])
            for number, shape in by_body:
                if island.ground == "plane" and shape.robot == robot and island.can_land(shape):
                    self.plane[number] = self.take(contact_size * PLANE_POINTS[shape.part.kind])
            self.joints |= {joint: self.take(2) for joint in joints}
            self.mimics |= {joint: self.take(1) for joint in joints if island.joints[joint].part.mimic}
            middle = self.size
            self.drives |= {joint: self.take(2) for joint in joints}
            self.roots[robot] = self.take(3 * (robot in island.floating))
            if robot == island.lead:
                self.bounds = self.take(bounds)
            self.spans.append({"warm_start": range(first, middle), "remainders": range(middle, self.size)})

    def take(self, count: int) -> int:
        """Reserves more columns, and returns the first. Those after the robots' own are neither stored nor reset."""
        self.size += count
        return self.size - count
