"""Finds the contacts with terrains, of hulls, and between a robot's own links. It is the same code for every robot."""
