"""A captioner that runs in this process."""
