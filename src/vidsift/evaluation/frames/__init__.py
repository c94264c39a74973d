"""Judge the frames that selectors pick."""
