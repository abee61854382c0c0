"""Seeded random scenes with contacts, limits and friction, stepped by a backend and by C MuJoCo.

`benchmarks/oracle.py` runs them all, and `docs/accuracy.md` describes the method.
"""
