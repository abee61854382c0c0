"""`isaaclab_rl`: wrappers for the trainers, and Isaac Lab's commands. A trainer is imported only by its module."""
