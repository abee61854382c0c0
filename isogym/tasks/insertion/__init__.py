"""An arm puts a peg into a hole that it barely fits."""
