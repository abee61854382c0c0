"""PPO and distillation with rsl_rl."""
