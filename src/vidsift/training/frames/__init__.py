"""Train a frame selector."""
