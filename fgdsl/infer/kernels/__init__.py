"""Loops over plain arrays, which run compiled by Numba or, for small jobs, as they are."""
