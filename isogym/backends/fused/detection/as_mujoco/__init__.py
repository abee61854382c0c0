"""The points of contact that C MuJoCo 4.1 picks. Each is a spring, so a model that was tuned there depends on them.

The rules follow its manual, and comparisons of its contacts with ours. Coincident points are kept where it keeps them.
"""
