"""Many videos: the runner, its engines, and what it stores."""
