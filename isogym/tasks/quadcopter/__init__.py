"""A quadcopter hovers, or flies through gates."""
