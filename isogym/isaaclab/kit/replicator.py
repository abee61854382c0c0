"""`omni.replicator.core`, which projects seed whether or not they use it."""


def set_global_seed(seed: int) -> None:
    """Replicator draws nothing here."""
