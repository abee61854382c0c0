"""The parts of Kit and Isaac Sim that projects import: logging, settings and tensor helpers. The rest is refused."""
