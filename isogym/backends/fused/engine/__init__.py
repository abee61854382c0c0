"""Generates one physics step for one tree, as scalar C that compiles for CUDA and for the CPU."""
