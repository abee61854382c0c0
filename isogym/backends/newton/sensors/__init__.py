"""Sensors on Newton."""
