"""Upright RGB frames with true times, from any source."""
