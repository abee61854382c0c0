"""A humanoid tracks clips of motion."""
