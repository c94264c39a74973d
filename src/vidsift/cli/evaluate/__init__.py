"""`vidsift evaluate` and its commands."""
