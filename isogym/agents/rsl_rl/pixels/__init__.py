"""Distillation into a student that sees images."""
