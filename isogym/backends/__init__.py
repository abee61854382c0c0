"""The physics backends. Each is reached through its cfg, which imports no engine."""
