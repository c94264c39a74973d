"""A captioner behind an OpenAI-compatible server."""
