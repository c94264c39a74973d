"""The answers that come from the index: its videos, their pages and speech, and searches."""

from __future__ import annotations

import base64
import hashlib
import io
from dataclasses import asdict
from typing import Any

from PIL import Image
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from vidsift.errors import UsageError
from vidsift.frames.query import read_query
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.retrieval.hits import Hit
from vidsift.retrieval.index import Index
from vidsift.server.fields import json_answer, length_of, number_in, video_of
from vidsift.server.lane import Lane
from vidsift.video.sources.source import is_remote
from vidsift.video.writing.playback import playback_of
from vidsift.words.cue import Cue

MAX_HITS, MAX_UPLOAD_BYTES, MAX_UPLOAD_PIXELS = 240, 20_000_000, 50_000_000

_KEPT_PICTURES = 32
# Pillow knows many more, and starts another program for some.
_PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")


class Finding:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._lane = Lane("searches", at_once=1, waiting=16)
        self._uploads = Lane("uploads", at_once=1, waiting=4)
        self._pictures: dict[str, Image.Image] = {}  # by id, shrunk, the oldest first

    def videos(self, _: Request) -> Response:
        return json_answer([_listed(video) for video in self._index.list_videos()])

    def video(self, request: Request) -> Response:
        video = video_of(self._index, request.path_params["id"])
        details = {
            "duration": length_of(video),
            "pages": [page._asdict() for page in self._index.pages(video.id)],
            "cues": [asdict(Cue(*cue)) for cue in self._index.cues(video.id)],
        }
        is_here = video.path is not None and not is_remote(video.path)
        playback = playback_of(video.path)._asdict() if video.path and is_here else {}
        return json_answer(_listed(video) | details | playback)

    async def search(self, request: Request) -> Response:
        fields = request.query_params
        picture = self._picture(fields["like"]) if "like" in fields else None
        wanted = read_query(fields.get("q"), None) if picture is None else picture
        top = int(number_in(request, "top", 1, MAX_HITS, default=24))

        def find(_: object) -> Response:
            ids = [video_of(self._index, fields["video"]).id] if "video" in fields else None
            hits = self._index.search(wanted, top, kinds=fields.get("in"), video_ids=ids)
            return json_answer([self._found(hit) for hit in hits])

        return await self._lane.run(request, find)

    async def upload(self, request: Request) -> Response:
        """Keep a picture in memory, so that a search for it has an address like any other."""
        too_large = HTTPException(413, f"a picture is limited to {MAX_UPLOAD_BYTES // 10**6} MB")
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            raise too_large
        data = bytearray()
        async for chunk in request.stream():
            data += chunk
            if len(data) > MAX_UPLOAD_BYTES:
                raise too_large
        picture = await self._uploads.run(request, lambda _: _read_picture(bytes(data)))
        key = hashlib.sha256(data).hexdigest()[:16]
        self._pictures.pop(key, None)
        self._pictures[key] = picture
        for old in list(self._pictures)[:-_KEPT_PICTURES]:
            del self._pictures[old]
        return json_answer({"id": key})

    def picture(self, request: Request) -> Response:
        self._picture(request.path_params["id"]).save(file := io.BytesIO(), "JPEG")
        return Response(file.getvalue(), media_type="image/jpeg")

    def _found(self, hit: Hit) -> dict[str, Any]:
        """The thumbnail travels with its hit, which saves a request and a read of the index."""
        found = hit.to_dict() | {"video": hit.video_id, "thumbnail": None}
        if hit.thumbnail:
            found["thumbnail"] = (
                f"data:image/jpeg;base64,{base64.b64encode(hit.thumbnail).decode()}"
            )
        elif video := self._index.video(hit.video_id):
            found["sound_only"] = not video.has_picture
        return found

    def _picture(self, key: str) -> Image.Image:
        if (picture := self._pictures.get(key)) is None:
            raise HTTPException(404, "the server no longer has that picture: drop it here again")
        return picture


def _read_picture(data: bytes) -> Image.Image:
    too_large = HTTPException(
        413, f"a picture is limited to {MAX_UPLOAD_PIXELS // 10**6} megapixels"
    )
    try:
        with Image.open(io.BytesIO(data), formats=_PICTURE_FORMATS) as opened:
            if opened.width * opened.height > MAX_UPLOAD_PIXELS:
                raise too_large
            picture = read_query(None, opened)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        kinds = "JPEG, PNG, WebP, GIF, BMP or TIFF"
        raise UsageError(f"that file is not a whole picture in {kinds}") from None
    assert isinstance(picture, Image.Image)
    return picture


def _listed(video: IndexedVideo) -> dict[str, Any]:
    names = "id", "name", "duration", "state", "has_speech", "has_text", "has_picture"
    return {name: getattr(video, name) for name in names}
