"""isogym's own ray caster."""
