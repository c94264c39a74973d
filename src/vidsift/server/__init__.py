"""The search page of an index, and the API behind it."""
