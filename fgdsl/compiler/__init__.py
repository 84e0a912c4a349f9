"""A syntax tree to a checked, frozen model."""
