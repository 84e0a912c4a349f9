"""Picks the method and the engine, and says why and at what cost."""
