"""From a decoded frame to what a player shows, and to an image file."""
