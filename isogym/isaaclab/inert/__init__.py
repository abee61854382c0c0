"""Names that tasks mention and that have no meaning here: input devices, windows, renderers and visualizers."""
