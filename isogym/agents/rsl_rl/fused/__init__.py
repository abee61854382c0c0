"""rsl_rl's PPO for plain MLPs in a few Triton kernels, with float16 products."""
