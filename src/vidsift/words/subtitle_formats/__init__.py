"""Read a subtitle file of any format as timed lines of plain text.

FFmpeg reads the rarer formats. It has no reader for TTML, and in SRT, WebVTT and ASS it drops
or misreads a cue whose times are mistyped.
"""

from __future__ import annotations

from vidsift.text import decode_text
from vidsift.words.subtitle_formats.ass import is_ass, parse_ass
from vidsift.words.subtitle_formats.ffmpeg import parse_with_ffmpeg
from vidsift.words.subtitle_formats.srt import has_timing, is_vtt, parse_srt
from vidsift.words.subtitle_formats.subtitle import Parsed
from vidsift.words.subtitle_formats.ttml import is_ttml, parse_ttml

# Of two files that are otherwise alike, the earlier format is taken.
SUFFIXES = (
    *(".srt", ".vtt", ".ass", ".ssa", ".sbv", ".ttml", ".dfxp", ".itt"),
    *(".smi", ".sami", ".scc", ".lrc"),
)


def subtitle_text(data: bytes) -> str:
    """WebVTT is UTF-8 by definition, so a bad byte in it costs one letter."""
    return decode_text(data, "utf-8-sig" if is_vtt(data[:64].decode(errors="ignore")) else None)


def parse_subtitles(text: str) -> Parsed | None:
    """The content tells the format, as files are often misnamed. None means that it is unknown."""
    if is_ttml(text):
        return parse_ttml(text)
    lines = [line.strip(" \t\ufeff\x00\x1a") for line in text.replace("\xa0", " ").split("\n")]
    if is_vtt(text) or has_timing(lines) or not any(lines):
        return parse_srt(lines, is_vtt=is_vtt(text))
    if is_ass(lines):
        return parse_ass(lines)
    return parse_with_ffmpeg(text)
