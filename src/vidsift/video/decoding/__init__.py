"""From compressed frames to the frame that is shown at a time."""
