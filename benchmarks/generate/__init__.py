"""Seeded generators of models and data. They use nothing from fgdsl."""
