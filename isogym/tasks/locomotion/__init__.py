"""Run toward a distant target: Ant and Humanoid."""
