"""How loops run: as Python or compiled, on vectors, and over the cores."""
