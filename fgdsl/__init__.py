"""A small language for discrete probabilistic models."""
