"""Train a token scorer, and calibrate the adaptive budget."""
