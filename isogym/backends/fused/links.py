"""The frames that a robot's bodies move with, for the step and for detection alike."""

import numpy as np

from isogym.model import ArticulationModel

ROOT = -1
"""The link that no joint precedes. Any other goes by its joint's index."""


class Links:
    """A link is all that moves as one. Its frame is that of the last joint before it, turned so that its axis is Z.

    A ball is three joints, or else one link under the first one's index. Poses are 4x4 matrices.
    """

    def __init__(self, model: ArticulationModel, *, has_whole_balls: bool) -> None:
        self.of_body: list[int] = []
        self.body_poses: list[np.ndarray] = []
        """Each body's, in its link's frame."""
        self.chains: dict[int, list[int]] = {ROOT: [ROOT]}
        """The links from the root to each one."""
        self.offsets: dict[int, np.ndarray] = {}
        """Each link's pose in its parent's frame, with its joint at zero."""
        for index, body in enumerate(model.bodies):
            link = self.of_body[body.parent] if index else ROOT
            pose = self.body_poses[body.parent] @ body.pose if index else np.eye(4)
            for number, joint in enumerate(model.joints):
                is_whole = has_whole_balls and joint.kind == "ball"
                if joint.body == index and not (is_whole and joint.axis):
                    last = 2 if is_whole else joint.axis
                    frame = joint.frame[:, [(last + 1) % 3, (last + 2) % 3, last, 3]]
                    self.chains[number], self.offsets[number] = [*self.chains[link], number], pose @ frame
                    link, pose = number, np.linalg.inv(frame)
            self.of_body.append(link)
            self.body_poses.append(pose)
