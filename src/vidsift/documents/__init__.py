"""Notes: a page for each scene, with its frame, its text and its speech."""
