"""`vidsift train` and its commands."""
