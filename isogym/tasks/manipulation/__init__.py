"""A Franka Panda reaches, lifts, opens a drawer and picks by suction."""
