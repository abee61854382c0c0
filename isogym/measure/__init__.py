"""Measuring speed, and how engines differ."""
