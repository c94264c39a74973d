"""Read a request's fields, and write an answer."""

from __future__ import annotations

import json
import math
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from vidsift.errors import UsageError, VideoError
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.retrieval.index import Index
from vidsift.video.recording import Recording


def number_in(
    request: Request, name: str, low: float, high: float, default: float = math.nan
) -> float:
    try:
        number = float(request.query_params.get(name, default))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise UsageError(f"{name} must be a number from {low:g} to {high:g}")
    return number


def video_of(index: Index, video_id: str) -> IndexedVideo:
    """A request names a video by its id alone, so it reaches no file that is not indexed."""
    is_id = 0 < len(video_id) <= 64 and set(video_id) <= set("0123456789abcdef")
    if not is_id or (video := index.video(video_id)) is None:
        raise HTTPException(404, "the index has no such video")
    return video


def length_of(video: IndexedVideo) -> float:
    """Return that of its longest track. An index of vidsift 0.3 knows only the picture's."""
    try:
        length = _file_length(video.path, video.id) if video.path else 0.0
    except VideoError:
        length = 0.0
    return max(video.duration, length if math.isfinite(length) else 0.0)


@lru_cache(64)
def _file_length(path: str, _video_id: str) -> float:
    with Recording(path) as recording:
        return recording.duration


def json_answer(content: object, status: int = 200) -> Response:
    # In ASCII, because a file's name may hold bytes that are no valid Unicode.
    text = json.dumps(content, separators=(",", ":"))
    return Response(text, status, media_type="application/json")
