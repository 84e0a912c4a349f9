"""Benchmarks. Peers import this package from their own environments, so it imports nothing."""
