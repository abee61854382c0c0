"""Writes the physics step of one island. `step.py` has its order, and docs/engine.md derives it.

Vectors are in world axes, and positions are from the root link's origin of their own robot. A twist is a linear and
then an angular velocity, and a wrench is a force and then a torque.
"""
