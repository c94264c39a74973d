"""yt-dlp, set to be quiet, to store nothing, and to fail in one line."""

from __future__ import annotations

import io
import os
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from yt_dlp import YoutubeDL
from yt_dlp.cookies import SUPPORTED_BROWSERS, CookieLoadError
from yt_dlp.networking.exceptions import HTTPError, TransportError
from yt_dlp.utils import DownloadError, UnsupportedError

from vidsift.errors import PassingDownloadError, UsageError, VideoError, VidsiftError, first_line
from vidsift.logs import log, publishable
from vidsift.web import PASSING_STATUSES, back_off, is_this_machine

Info: TypeAlias = dict[str, Any]  # what yt-dlp knows of a video, a format or a subtitle track

COOKIES = "VIDSIFT_COOKIES"
_RETRIES = 4


class Site:
    """One visit. The cookies that the site sets last as long as it does, in memory."""

    def __init__(self, url: str, short_side: int, timeout: float) -> None:
        self._url = url
        self._size_limit = _SizeLimit()
        options = {
            "format": "bv*+ba/b",
            # Otherwise a picture that names no codecs is taken to bring its own sound.
            "allow_multiple_audio_streams": True,
            # The original language; then the size; then what is quickest to decode.
            "format_sort": ["lang", f"res:{short_side}", "hdr:sdr", "fps:30", "vcodec:h264"],
            "noplaylist": True,
            "extract_flat": "in_playlist",
            "playlist_items": "1:2",  # enough to tell one video from several
            "skip_unavailable_fragments": False,
            "socket_timeout": timeout,
            "retries": _RETRIES,
            "fragment_retries": _RETRIES,
            "retry_sleep_functions": dict.fromkeys(("http", "fragment"), lambda n: back_off(n + 1)),
            "progress_hooks": [self._size_limit.check],
            "proxy": "" if is_this_machine(urlsplit(url).hostname or "") else None,
            "cachedir": False,
            "logger": _DebugLog(),
            "noprogress": True,
            "color": "never",
        }
        options |= _cookie_options()
        try:
            self._downloader = YoutubeDL(options)
            _ = self._downloader.cookiejar  # which reads them
        except (CookieLoadError, DownloadError):
            raise UsageError(f"cannot read the cookies that {COOKIES} names") from None
        weakref.finalize(self, self._downloader.close)

    def find_video(self) -> Info:
        with _errors():
            info: Info = self._downloader.extract_info(self._url, download=False)
            if len(entries := list(info.get("entries") or ())) == 1:
                info = self._downloader.process_ie_result(entries[0], download=False)
        if "entries" in info:
            raise VideoError(
                "the page lists several videos or none: give the link of one", "playlist"
            )
        if info.get("is_live") or info.get("live_status") == "is_upcoming":
            raise VideoError("live streams are not supported", "download_failed")
        return info

    def download(self, part: Info, path: Path, max_bytes: int, *, is_text: bool = False) -> Path:
        self._size_limit.max_bytes = max_bytes
        with _errors():
            has_worked, _ = self._downloader.dl(str(path), part, subtitle=is_text)
        if not has_worked or not path.exists():
            raise PassingDownloadError("cannot download the page's video", "download_failed")
        return path


class _SizeLimit:
    """yt-dlp's own limit holds only for a single file of a stated length."""

    max_bytes = 0

    def check(self, progress: Info) -> None:
        if max(progress.get(n) or 0 for n in ("total_bytes", "downloaded_bytes")) > self.max_bytes:
            raise VideoError(f"the download is over {self.max_bytes >> 20:,} MiB", "too_large")


class _DebugLog:
    def debug(self, message: str) -> None:
        log.debug("yt-dlp: %s", publishable(message))

    warning = error = debug


def _cookie_options() -> dict[str, Any]:
    if not (setting := os.environ.get(COOKIES)):
        return {}
    if setting.lower() in SUPPORTED_BROWSERS:
        return {"cookiesfrombrowser": (setting.lower(),)}
    try:
        # Given the path, yt-dlp would write to the file.
        return {"cookiefile": io.StringIO(Path(setting).read_text("utf-8-sig"))}
    except (OSError, ValueError) as error:
        cause = f"{COOKIES} must name a browser or a cookies.txt: {first_line(error)}"
        raise UsageError(cause) from None


@contextmanager
def _errors() -> Iterator[None]:
    """An extractor can raise anything when its site has changed."""
    try:
        yield
    except (VidsiftError, OSError):
        raise
    except Exception as error:
        raise _explained(error) from None


def _explained(error: Exception) -> VideoError:
    wrapped = getattr(error, "exc_info", None)
    inner = wrapped[1] if wrapped and wrapped[1] else error
    if isinstance(inner, UnsupportedError):
        return VideoError(
            "not a video: it is a web page, and yt-dlp finds none on it", "not_a_video"
        )
    said = getattr(inner, "orig_msg", None) or str(inner) or type(inner).__name__
    said = publishable(re.sub(r"^ERROR:\s*(\[download\] Got error: )?", "", said.strip()))
    if (cookies := re.search(r"(Use )?--cookies", said)) is not None:
        said = f"{said[: cookies.start()]}Set {COOKIES} to your browser's name or a cookies.txt"
    cause = getattr(inner, "cause", None) or inner
    may_pass = isinstance(inner, TransportError) or isinstance(cause, TransportError)
    may_pass |= isinstance(cause, HTTPError) and cause.status in PASSING_STATUSES
    kind = PassingDownloadError if may_pass or "Got error" in str(error) else VideoError
    return kind(f"cannot download the page's video: {said[:300]}", "download_failed")
