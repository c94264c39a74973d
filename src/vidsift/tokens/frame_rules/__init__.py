"""Frame rules."""
