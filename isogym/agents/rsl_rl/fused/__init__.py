"""rsl_rl's PPO for plain MLPs in a few Triton kernels, with bfloat16 products."""
