"""The answers that come from a video's file: its bytes, its frames, pieces, clips and notes."""

from __future__ import annotations

import io
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse

from vidsift.corpus.output import stem_of
from vidsift.errors import UsageError
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.retrieval.index import Index
from vidsift.server.fields import length_of, number_in, video_of
from vidsift.server.lane import Lane
from vidsift.server.notes import NOTES_FILES, notes_file
from vidsift.times import time_in_name
from vidsift.video.reader import Video
from vidsift.video.sources.source import is_remote
from vidsift.video.span import Span
from vidsift.video.writing.clips import PIECE_SECONDS, write_clip, write_piece

MAX_CLIP_SECONDS = 600

_THUMBNAIL_SIDE = 320
# Never by `mimetypes`: a video named "a.html" must not become a page of this origin.
_MEDIA_TYPES = {
    **dict.fromkeys([".webm", ".mkv", ".weba", ".mka"], "video/webm"),
    **dict.fromkeys([".ogg", ".oga", ".opus"], "audio/ogg"),
    ".mp3": "audio/mpeg",
    ".flac": "audio/flac",
    ".wav": "audio/wav",
}
_WHY_NO_FILE = {
    "away": "the file is not where it was indexed",
    "stale": "the file has changed since it was indexed",
}


class Media:
    """Nothing is kept: a piece is made in memory, and a clip in a file that has no name."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._frames = Lane("pictures", at_once=2, waiting=256)
        self._pieces = Lane("conversions", at_once=1, waiting=8)
        self._clips = Lane("clips", at_once=1, waiting=2)
        self._notes = Lane("notes", at_once=1, waiting=2)

    def file(self, request: Request) -> Response:
        path = _path_of(self._video(request))
        if is_remote(path):
            raise HTTPException(404, "a remote video is played in converted pieces")
        suffix = os.path.splitext(path)[1].lower()
        return FileResponse(path, media_type=_MEDIA_TYPES.get(suffix, "video/mp4"))

    async def thumbnail(self, request: Request) -> Response:
        def find(_: object) -> bytes:
            video = self._video(request)
            time = number_in(request, "time", 0, video.duration)
            if not video.has_picture:
                raise HTTPException(404, "the file holds only sound")
            return self._index.thumbnail(video.id, time) or _decoded(_path_of(video), time)

        jpeg = await self._frames.run(request, find)
        return Response(jpeg, 200, {"Cache-Control": "private, max-age=300"}, "image/jpeg")

    async def piece(self, request: Request) -> Response:
        def convert(check_client: Callable[[], None]) -> Response:
            video, file = self._video(request), io.BytesIO()
            length = length_of(video)
            last = math.ceil(length / PIECE_SECONDS) - 1
            start = PIECE_SECONDS * int(number_in(request, "number", 0, last))
            span = Span(start, min(start + PIECE_SECONDS, length))
            media_type = write_piece(_path_of(video), span, file, check_client)
            return Response(file.getvalue(), media_type=media_type)

        return await self._pieces.run(request, convert)

    async def clip(self, request: Request) -> Response:
        video = await run_in_threadpool(self._video, request)
        length = await run_in_threadpool(length_of, video)
        start = number_in(request, "start", 0, length)
        span = Span(start, min(number_in(request, "end", 0, length + 1), length))
        if not 0 < span.length <= MAX_CLIP_SECONDS:
            longest = f"{MAX_CLIP_SECONDS // 60} minutes"
            raise UsageError(f"a clip must end after its start, and is limited to {longest}")

        def cut(check_client: Callable[[], None]) -> IO[bytes]:
            with ExitStack() as on_failure:
                file = on_failure.enter_context(tempfile.TemporaryFile())
                write_clip(_path_of(video), span, file, check_client)
                on_failure.pop_all()
                return file

        file = await self._clips.run(request, cut)
        suffix, media_type = (".mp4", "video/mp4") if video.has_picture else (".m4a", "audio/mp4")
        name = f"{stem_of(video.name)}_{'-'.join(map(time_in_name, span))}{suffix}"
        return StreamingResponse(_blocks(file), 200, _saved_as(name), media_type)

    async def notes(self, request: Request) -> Response:
        video = await run_in_threadpool(self._video, request)
        if (kind := request.query_params.get("format", "pdf")) not in NOTES_FILES:
            raise UsageError(f"format must be {' or '.join(NOTES_FILES)}")
        make = partial(notes_file, video, _path_of(video), kind)
        content = await self._notes.run(request, make)
        suffix, media_type = NOTES_FILES[kind]
        return Response(content, 200, _saved_as(stem_of(video.name) + suffix), media_type)

    def _video(self, request: Request) -> IndexedVideo:
        return video_of(self._index, request.path_params["id"])


def _saved_as(name: str) -> dict[str, str]:
    encoded = quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{encoded}"}


def _path_of(video: IndexedVideo) -> str:
    if video.path is None:
        raise HTTPException(410, _WHY_NO_FILE[video.state])
    return video.path


def _decoded(path: str, time: float) -> bytes:
    """An index of vidsift 0.2 has no thumbnails."""
    with Video(path) as video:
        images = video.map([time], lambda picture: picture.image(_THUMBNAIL_SIDE))
    if not images:
        raise HTTPException(404, "the video is damaged there")
    images[0].save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(1 << 20):
            yield block
