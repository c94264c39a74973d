"""Classify a video on a share of its tokens."""
