"""Video for a browser to play."""
