"""Uses a model that has nothing left to learn: queries, scores, predictions and samples."""
