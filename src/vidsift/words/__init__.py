"""The words of a video: subtitles, recognised speech and printed text."""

from vidsift.models import PARAKEET

WHISPER_TURBO = "openai/whisper-large-v3-turbo"
WHISPER_BASE = "openai/whisper-base"
LANGUAGE_DETECTOR = WHISPER_BASE
DEFAULT_SPEECH_MODELS = LANGUAGE_DETECTOR, PARAKEET, WHISPER_TURBO
