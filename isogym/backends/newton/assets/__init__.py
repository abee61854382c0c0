"""Assets on Newton."""
