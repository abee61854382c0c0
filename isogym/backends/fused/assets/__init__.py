"""The assets for which `fused` has its own class."""
