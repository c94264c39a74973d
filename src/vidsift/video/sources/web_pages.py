"""A URL may name a page that shows a video. The `links` extra then fetches that video."""

from __future__ import annotations

import re
import shlex
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar, cast
from urllib.parse import quote

from vidsift.errors import VideoError, install_hint
from vidsift.urls import is_url, public_name

if TYPE_CHECKING:
    from vidsift.video.sources.links.page import Page

T = TypeVar("T")

FULL_HD, ONLY_SOUND = 1080, 0  # Small print is legible in full HD, and more only costs time.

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


class _SizedUrl(str):
    short_side: int


def needing(short_side: int, video: T) -> T:
    """Say how many pixels a job needs, or `ONLY_SOUND`, in case that the video is on a page.

    Any video comes back equal to what it was, and can be opened in the same ways.
    """
    if not is_url(video):
        return video
    url = _SizedUrl(video)
    url.short_side = short_side
    return cast(T, url)


def needs_only_sound(url: str) -> bool:
    return isinstance(url, _SizedUrl) and url.short_side == ONLY_SOUND


def page_at(url: str) -> Page:
    if not find_spec("yt_dlp"):
        raise _without_the_extra(url)
    from vidsift.video.sources.links.page import visit

    return visit(str(url), getattr(url, "short_side", None) or FULL_HD)


def _without_the_extra(url: str) -> VideoError:
    printable = "".join(
        each if each.isprintable() else quote(each, errors="surrogateescape")
        for each in public_name(url)
    )
    command = f"yt-dlp --no-playlist --write-subs --write-auto-subs {shlex.quote(printable)}"
    advice = f"To fetch its video with the subtitles, {install_hint('links')}, or run: {command}"
    return VideoError(f"not a video: it is a web page. {advice}", "not_a_video")
