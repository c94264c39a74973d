"""LITE: run a video transformer on the tokens that are worth it."""
