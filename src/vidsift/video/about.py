"""What a video says of itself, and the link that plays it from a time."""

from __future__ import annotations

import math
import os
import re
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urlsplit

from vidsift.urls import is_url, public_name
from vidsift.video.demuxing.container import open_any
from vidsift.video.reader import Video
from vidsift.video.recording import Recording
from vidsift.video.sources.ffmpeg import tags_of, valid_text
from vidsift.video.sources.source import Source, VideoInput

if TYPE_CHECKING:
    from av.container import InputContainer

# What each site adds to a page's URL. Elsewhere a browser's own `#t=93` is the best try.
_START_AT = {
    **dict.fromkeys(("youtube.com", "youtu.be"), "t={seconds}s"),
    **dict.fromkeys(("bilibili.com", "loom.com", "drive.google.com"), "t={seconds}"),
    **dict.fromkeys(("dailymotion.com", "panopto.com", "panopto.eu"), "start={seconds}"),
    "youtube-nocookie.com": "start={seconds}",
    "nicovideo.jp": "from={seconds}",
    "twitch.tv": "t={hours}h{minute}m{second}s",
    "vimeo.com": "#t={seconds}s",
}


class Chapter(NamedTuple):
    start: float  # seconds from the first shown frame
    title: str


class About(NamedTuple):
    title: str  # empty if the video has none
    chapters: tuple[Chapter, ...]


def about(video: VideoInput | Video | Recording) -> About:
    """A page's title and chapters come before its file's. Pass what is open, if anything is."""
    with ExitStack() as opened:
        if isinstance(video, Video | Recording):
            source = video._source
        else:
            source = opened.enter_context(closing(Source(video)))
        container = opened.enter_context(open_any(source))
        title, chapters = tags_of(container.metadata).get("title", ""), _chapters_in(container)
    if page := source.page:
        title, chapters = page.title or title, page.chapters or chapters
    ordered = sorted(Chapter(max(0.0, start), _one_line(name)) for start, name in chapters)
    return About(_one_line(title), tuple(ordered))


def link_at(location: str, time: float) -> str:
    """Return the link that plays a URL, or a path as it is given, from that second.

    It holds none of the URL's secrets, and no character that could end a link in Markdown or HTML.
    """
    seconds = max(0, math.floor(time))
    if not is_url(location):
        path = os.fsencode(location.replace(os.sep, "/"))
        return f"{quote(path)}#t={seconds}"
    url = quote(public_name(location), safe="%/:=&?~#+!$,;@*", errors="surrogateescape")
    url, _, fragment = url.partition("#")
    parts = urlsplit(url)
    host = f".{parts.hostname}"
    form = next((form for site, form in _START_AT.items() if host.endswith(f".{site}")), None)
    if form is None:  # A page may need its fragment to find the video.
        kept = [field for field in fragment.split("&") if field and not field.startswith("t=")]
        return f"{url}#{'&'.join([*kept, f't={seconds}'])}"
    if parts.path.startswith("/embed/"):
        form = "start={seconds}"
    start = form.format(
        seconds=seconds, hours=seconds // 3600, minute=seconds // 60 % 60, second=seconds % 60
    )
    if start.startswith("#"):
        return url + start
    kept = [f for f in parts.query.split("&") if f and not re.match(r"(t|start|from)=", f)]
    return parts._replace(query="&".join([*kept, start])).geturl()


def _chapters_in(container: InputContainer) -> list[tuple[float, str]]:
    first = next(iter(container.streams.video or container.streams), None)
    origin = float((first.start_time or 0) * (first.time_base or 0)) if first else 0.0
    return [
        (
            float(each["start"] * (each["time_base"] or 0)) - origin,
            tags_of(each["metadata"]).get("title", ""),
        )
        for each in container.chapters()
    ]


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", valid_text(text)).split())
