"""From a file to its compressed frames, each with a true time stamp."""
