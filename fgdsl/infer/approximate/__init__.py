"""Engines for graphs too wide for exact inference: loopy belief propagation, Gibbs sampling, pseudo-likelihood."""
