"""Learners: the outer loops around inference."""
