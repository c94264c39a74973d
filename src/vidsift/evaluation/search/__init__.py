"""How often a search finds the clip that a caption describes."""
