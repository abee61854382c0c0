"""From a trace that treats each env on its own to Warp kernels, with a thread for each env."""
