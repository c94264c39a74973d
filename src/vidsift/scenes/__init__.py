"""The one walk through a video: from its frames to its outline."""
