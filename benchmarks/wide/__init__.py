"""fgdsl alone, on shapes that nobody has tuned it for."""
