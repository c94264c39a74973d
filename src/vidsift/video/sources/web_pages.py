"""A URL may name a page that shows a video. vidsift reads files, so it says how to get the file."""

from __future__ import annotations

import re
import shlex
from urllib.parse import quote

from vidsift.errors import VideoError
from vidsift.urls import public_name

# These often answer a program with an error or a consent form, so they are not even asked.
_VIDEO_SITES = (
    *("youtube.com", "youtu.be", "youtube-nocookie.com", "vimeo.com", "dailymotion.com", "dai.ly"),
    *("twitch.tv", "tiktok.com", "bilibili.com", "b23.tv", "nicovideo.jp", "rumble.com"),
    *("instagram.com", "facebook.com", "fb.watch", "x.com", "twitter.com", "loom.com", "ted.com"),
)
# Other hosts under those names, and paths with a suffix, serve the files themselves.
_PAGE = re.compile(
    rf"https?://((www|m|music|vm|clips|player)\.)?({'|'.join(map(re.escape, _VIDEO_SITES))})"
    r"(?=[/?#]|$)(?![^?#]*\.(mp4|webm|mov)\b)",
    re.IGNORECASE,
)


def is_on_video_site(url: str) -> bool:
    return _PAGE.match(url) is not None


def is_html(start: bytes) -> bool:
    """Go by the content, as servers label videos `text/html` too."""
    text = start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    return text.startswith(b"<") and (b"<!doctype html" in text or b"<html" in text)


def page_error(url: str) -> VideoError:
    printable = "".join(
        each if each.isprintable() else quote(each, errors="surrogateescape")
        for each in public_name(url)
    )
    command = f"yt-dlp --no-playlist --write-subs --write-auto-subs {shlex.quote(printable)}"
    cause = "not a video: it is a web page. To fetch its video with the subtitles, run"
    return VideoError(f"{cause}: {command}", "not_a_video")
