"""The words of a video: subtitles, recognised speech and printed text."""

WHISPER_BASE = "openai/whisper-base"
