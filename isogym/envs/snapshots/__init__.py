"""Taking an env's whole state, and putting it back."""
