"""Getting the bytes of a video, from a path, a URL or memory."""
