"""Assets on PhysX."""
