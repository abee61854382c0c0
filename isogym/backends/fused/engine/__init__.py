"""Writes the physics step of one island. `step.py` has its order, and docs/engine.md derives it.

This code runs once, when the scene is built. Its arithmetic is on the values of `ir`, so it writes the step, and does
not take it. With h for the step's length, what it writes solves

    M Δv = h f + Jᵀλ,    and then    v += Δv,  q += h v.

M is the mass matrix, f all forces but the constraints', J the constraints' Jacobian and λ their impulses. One line of J
is a row. A row's bias is a velocity that it acts against, and its give is the velocity that it allows for each unit of
its impulse.

A frame is a joint or a root, with all the bodies that move with it. Vectors are in world axes, and positions are from
the root link's origin of their own robot. A twist is a linear and then an angular velocity, and a wrench is a force and
then a torque.
"""
