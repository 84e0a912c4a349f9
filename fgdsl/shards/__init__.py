"""Fits data that is in shards, on disk or on a cluster. Expected counts add up, so the learners are the same."""
