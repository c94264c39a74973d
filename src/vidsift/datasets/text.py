from vidsift.text import decode_text

__all__ = ["decode_text"]
