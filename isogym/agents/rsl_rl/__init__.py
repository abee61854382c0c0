"""PPO with rsl_rl."""
