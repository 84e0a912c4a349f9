"""The library of example models, shipped as package data."""
