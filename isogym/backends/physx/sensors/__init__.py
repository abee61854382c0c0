"""Sensors on PhysX."""
