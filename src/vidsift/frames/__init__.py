"""Choose frames: candidates, scorers and picking rules."""
