"""Save a search's hits: their frames, a sheet, a page that plays them, and clips if wanted."""

from __future__ import annotations

import io
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image

from vidsift.corpus.claim import Claim, claim_folder, stored_settings
from vidsift.errors import UsageError, VideoError
from vidsift.frames.selection import encode, shrunk
from vidsift.report.hit_sheet import CELL_WIDTH, draw_hits
from vidsift.report.template import around_results, script_json
from vidsift.retrieval.hits import Hit
from vidsift.storage import Folder
from vidsift.urls import is_url
from vidsift.video.recording import Recording
from vidsift.video.sources.source import is_remote
from vidsift.video.span import Span
from vidsift.video.writing.clips import write_clip
from vidsift.video.writing.playback import Playback, playback_of

RECORDS, SHEET, PAGE = "hits.jsonl", "sheet.png", "search.html"


@dataclass
class HitFolder:
    folder: Folder
    claim: Claim
    query: str
    with_clips: bool
    problems: list[str] = field(default_factory=list)  # why a hit has no frame or no clip

    def save(self, hits: Sequence[Hit]) -> list[dict[str, Any]]:
        """Replace the earlier hits, and return the records with the paths of their files."""
        if self.claim.is_pending:
            self.claim.take_over()
        records, cards, pictures = [], [], []
        for rank, hit in enumerate(hits, 1):
            is_sound = _is_sound(hit)
            picture, files = self._save_files(hit, _stem(rank), is_sound=is_sound)
            paths = {kind: self.folder.path(name) for kind, name in files.items()}
            records.append(hit.to_dict() | {"path": None} | paths)
            plays = self._ways_to_play(hit, files.get("clip"))
            card = {"frame": files.get("path"), "plays": plays, "sound_only": is_sound}
            cards.append(hit.to_dict() | card)
            pictures.append(picture)
        self.folder.write(SHEET, encode(draw_hits(self.query, hits, pictures), "png"))
        before, after = around_results("hits")
        content = script_json({"query": self.query, "hits": cards})
        self.folder.write(PAGE, before + content + after)
        self.folder.write(RECORDS, (json.dumps(each).encode() + b"\n" for each in records))
        return records

    def _save_files(
        self, hit: Hit, stem: str, *, is_sound: bool
    ) -> tuple[Image.Image | None, dict[str, str]]:
        """Where the file is away or has changed, the stored thumbnail stands in for the frame."""
        small, files, has_file = None, {}, not (hit.is_away or hit.is_stale)
        try:
            if not is_sound:
                if has_file or not hit.thumbnail:
                    jpeg = encode(image := hit.image(), "jpeg")
                else:
                    image = Image.open(io.BytesIO(jpeg := hit.thumbnail))
                self.folder.write(f"{stem}.jpg", jpeg)
                small, files["path"] = shrunk(image, CELL_WIDTH), f"{stem}.jpg"
            if self.with_clips and not has_file:
                why = "is away" if hit.is_away else "has changed since it was indexed"
                raise VideoError(f"no clip was saved, as the file {why}")
            if self.with_clips:
                with tempfile.TemporaryFile() as file:
                    write_clip(hit.video, Span(hit.start, hit.end), file)
                    file.seek(0)
                    self.folder.write(f"{stem}.mp4", iter(partial(file.read, 1 << 20), b""))
                files["clip"] = f"{stem}.mp4"
        except VideoError as error:
            self.problems.append(f"{hit.source}: {error.message}")
        return small, files

    def _ways_to_play(self, hit: Hit, clip: str | None) -> list[dict[str, Any]]:
        if hit.is_stale:
            return []
        urls, playback = [], Playback(None, 0.0)
        if is_url(hit.source):
            urls.append(hit.source)  # without its secrets
        elif isinstance(hit.video, str) and not is_remote(hit.video):
            path = os.path.realpath(hit.video)
            playback = playback_of(path)
            with suppress(ValueError):  # Windows has no path from one drive to another.
                if self.folder.is_local:
                    relative = os.path.relpath(path, os.path.realpath(str(self.folder)))
                    urls.append(quote(os.fsencode(relative.replace(os.sep, "/"))))
            urls.append(Path(path).as_uri())
        ways = dict.fromkeys(urls, playback) | ({clip: Playback(None, -hit.start)} if clip else {})
        return [{"url": url, **way._asdict()} for url, way in ways.items()]


@contextmanager
def hit_folder(
    folder: Folder, query: str, top: int, *, clips: bool, overwrite: bool
) -> Iterator[HitFolder]:
    """Hold the folder before the search begins. The same query may replace its own hits."""
    settings, stored = {"command": "search", "query": query}, stored_settings(folder)
    if stored.get("command") == "index":
        raise UsageError(f"{folder} is an index: choose another folder for the hits")
    suffixes = ("jpg", "mp4") if clips else ("jpg",)
    files = [f"{_stem(rank)}.{suffix}" for rank in range(1, top + 1) for suffix in suffixes]
    replaces = overwrite or stored == settings
    with claim_folder(
        folder, settings, [RECORDS, SHEET, PAGE, *files], overwrite=replaces
    ) as claim:
        yield HitFolder(folder, claim, query, clips)


def _is_sound(hit: Hit) -> bool:
    if hit.match != "seen" and not (hit.thumbnail or hit.is_away):
        with suppress(VideoError), Recording(hit.video) as recording:
            return not recording.has_video
    return False


def _stem(rank: int) -> str:
    return f"hit-{rank:02}"
