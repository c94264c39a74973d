"""Judge a classifier's accuracy against its cost."""
