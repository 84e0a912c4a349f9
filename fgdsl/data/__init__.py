"""Files and frames to integer codes, weights and sequence offsets."""
