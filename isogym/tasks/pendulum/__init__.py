"""Two agents balance a double pendulum on a cart."""
