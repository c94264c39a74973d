"""Text that is printed or written in a frame."""
