"""Notes: a page for each scene, with its frame, its text and its speech."""

MODEL_SIDE = 768  # pixels; the default for pictures that a model is given
