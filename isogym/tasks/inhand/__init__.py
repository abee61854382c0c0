"""A hand turns a cube to one goal after another."""
