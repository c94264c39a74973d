"""Judge the captions that come from those frames."""
