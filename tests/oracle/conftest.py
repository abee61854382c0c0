import pytest

from isogym.backends.fused import FusedCfg


@pytest.fixture
def backend():
    """The class of its cfg. tests/backends/test_hard_uses.py calls the tests that take it with the other backends'."""
    return FusedCfg
