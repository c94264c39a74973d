"""LITE: run a transformer on the tokens that are worth it."""
