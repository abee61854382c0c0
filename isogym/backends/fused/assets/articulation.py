"""An articulation whose reset also clears what its island's step remembers of it."""

from collections.abc import Callable

from isogym import assets
from isogym.sim import ProxyArray


class Articulation(assets.Articulation):
    max_contacts = 0
    """The room in its island's lists of contacts."""
    issue_forget: Callable[[ProxyArray], None] | None = None
    """Set while the engine is built."""

    def issue_reset(self, envs: ProxyArray) -> None:
        super().issue_reset(envs)
        if self.issue_forget is not None:
            self.issue_forget(envs)
