"""One page's video, with its title, chapters and subtitles."""

from __future__ import annotations

import os
import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vidsift.cache import key_of
from vidsift.errors import VideoError
from vidsift.urls import identity, is_url
from vidsift.video.sources.download import TIMEOUT_SECONDS, RemoteFile
from vidsift.video.sources.links.merging import merge
from vidsift.video.sources.links.site import COOKIES, Info, Site
from vidsift.video.sources.links.store import stored

MAX_VIDEO_BYTES, MAX_SUBTITLE_BYTES = 16 << 30, 32 << 20
_VISIT_SECONDS = 600  # A job opens its video many times, and asks the site once.
_SUBTITLE_SECONDS = 86_400  # Nothing tells when a site's subtitles were corrected.
_SUBTITLE_FORMATS = "vtt", "srt", "ass", "ttml"
_SUBTITLE_CHOICES = 3


class Subtitles(NamedTuple):
    path: str
    language: str  # as the site names it, such as `en-GB`
    is_automatic: bool


def visit(url: str, short_side: int) -> Page:
    period = time.time() // _VISIT_SECONDS
    return _visit(url, short_side, (os.getpid(), period, os.environ.get(COOKIES)))


@lru_cache(maxsize=16)
def _visit(url: str, short_side: int, _circumstances: object) -> Page:
    return Page(url, short_side)


class Page:
    """Nothing of it is stored but the video and its subtitles, under names that are hashes."""

    def __init__(self, url: str, short_side: int) -> None:
        self._site = Site(url, short_side, TIMEOUT_SECONDS)
        self._one_download = threading.Lock()
        self._info = info = self._site.find_video()
        whole = {name: value for name, value in info.items() if name != "requested_formats"}
        self._parts = [whole | part for part in info.get("requested_formats") or [{}]]
        # A site's id names one video. Any other page may show another file tomorrow.
        self._id = [info.get("extractor_key"), info.get("id"), info.get("duration")]
        if info.get("extractor_key") in ("Generic", "HTML5MediaEmbed"):
            self._id = [identity(url), *map(_state_of, self._parts)]
        self.version = key_of(self._id)

    @property
    def title(self) -> str:
        title = str(self._info.get("title") or "")
        # yt-dlp numbers the players of a page, and takes a file's name where it finds no title.
        if self._info.get("extractor_key") == "HTML5MediaEmbed":
            title = title.removesuffix(" (1)")
        return "" if title == self._info.get("id") else title

    @property
    def chapters(self) -> list[tuple[float, str]]:
        listed = self._info.get("chapters") or ()
        return [(float(each.get("start_time") or 0), each.get("title") or "") for each in listed]

    @property
    def language(self) -> str | None:
        """What is spoken, if the site says."""
        originals = [tag for tag in self._info.get("automatic_captions") or () if "-orig" in tag]
        stated: str | None = self._parts[-1].get("language")
        return stated or (originals[0].removesuffix("-orig") if len(originals) == 1 else None)

    def file(self, *, only_sound: bool) -> Path:
        """Where the site keeps the sound apart, it can be had without the picture."""
        parts = self._parts[-1:] if only_sound else self._parts

        def download(folder: Path) -> Path:
            with self._one_download:
                paths = [
                    self._site.download(part, folder / str(number), MAX_VIDEO_BYTES)
                    for number, part in enumerate(parts)
                ]
            if len(paths) == 1:
                return paths[0]
            merge(paths[0], paths[1], folder / "merged")
            return folder / "merged"

        return stored(
            f"{key_of(self.version, [p.get('format_id') for p in parts])}.media", download
        )

    def subtitles(self, language: str | None) -> list[Subtitles]:
        """Fetch those in this language, or else in the spoken one: people's, or else a machine's.

        What a site has translated by machine is never taken.
        """
        wanted, spoken = _base(language or self.language), _base(self.language)
        written = _usable(self._info.get("subtitles"))
        tags = [tag for tag in written if not wanted or _base(tag) in (wanted, "und")]
        tags.sort(key=lambda tag: (_base(tag) != (wanted or "en"), tag != language))
        if tags:
            return [self._fetched(tag, written[tag], False) for tag in tags[:_SUBTITLE_CHOICES]]
        heard = _usable(self._info.get("automatic_captions"))
        tags = [tag for tag in heard if len(heard) == 1 or _base(tag) == spoken]
        tags = [tag for tag in tags if not wanted or _base(tag) == wanted]
        tags.sort(key=lambda tag: not tag.endswith("-orig"))
        return [self._fetched(tag, heard[tag], True) for tag in tags[:1]]

    def _fetched(self, tag: str, track: Info, is_automatic: bool) -> Subtitles:
        def download(folder: Path) -> Path:
            if track.get("data") is not None:
                (folder / "text").write_bytes(track["data"].encode(errors="replace"))
                return folder / "text"
            part = {"http_headers": self._info.get("http_headers")} | track
            with self._one_download:
                return self._site.download(part, folder / "text", MAX_SUBTITLE_BYTES, is_text=True)

        name = key_of(self.version, tag, is_automatic, time.time() // _SUBTITLE_SECONDS)
        try:
            path = stored(f"{name}.{track['ext']}", download)
        except VideoError as error:
            cause = error.message.replace("page's video", "page's subtitles")
            raise type(error)(cause, "bad_subtitles") from None
        return Subtitles(str(path), tag.removesuffix("-orig"), is_automatic)


def _state_of(part: Info) -> list[str | None]:
    url = part.get("manifest_url") or part["url"]
    return [identity(url), RemoteFile(url).version() if is_url(url) else None]


def _base(tag: str | None) -> str:
    return (tag or "").lower().replace("_", "-").partition("-")[0]


def _usable(tracks: dict[str, list[Info]] | None) -> dict[str, Info]:
    """Choose a format that we read for each language."""
    chosen: dict[str, Info] = {}
    for extension in _SUBTITLE_FORMATS:
        for tag, formats in (tracks or {}).items():
            for track in formats:
                if track.get("ext") == extension:
                    chosen.setdefault(tag, track)
    return chosen
