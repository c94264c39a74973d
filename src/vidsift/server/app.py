"""The addresses that the server answers, and how a failure is told."""

from __future__ import annotations

import re
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from vidsift.errors import UsageError, VidsiftError, first_line
from vidsift.frames.query import MAX_CHARACTERS
from vidsift.report.template import assemble, script_json
from vidsift.retrieval.index import Index
from vidsift.server.finding import MAX_HITS, MAX_UPLOAD_BYTES, Finding
from vidsift.server.guard import Guard, refusal
from vidsift.server.media import Media
from vidsift.urls import without_secrets
from vidsift.video.writing.clips import PIECE_SECONDS


def make_app(index: Index, name: str, token: str | None = None) -> ASGIApp:
    """`name` is the library's title on the page."""
    finding, media = Finding(index), Media(index)
    routes = [
        Route("/", lambda _: HTMLResponse(page, headers={"Content-Security-Policy": policy})),
        Route("/api/search", finding.search),
        Route("/api/pictures", finding.upload, methods=["POST"]),
        Route("/api/pictures/{id}", finding.picture),
        Route("/api/videos", finding.videos),
        Route("/api/videos/{id}", finding.video),
        Route("/api/videos/{id}/file", media.file),
        Route("/api/videos/{id}/thumbnail", media.thumbnail),
        Route("/api/videos/{id}/piece", media.piece),
        Route("/api/videos/{id}/clip", media.clip),
        Route("/api/videos/{id}/notes", media.notes),
    ]
    page, policy = _page(name)
    expected = HTTPException, VidsiftError, OSError, ClientDisconnect
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _failure))
    return Guard(app, token)


def _page(name: str) -> tuple[bytes, str]:
    """Return the page and its policy, with the one rule that only a header can state."""
    page = assemble(Path(__file__).with_name("library.html"))
    policy = re.findall(rb'content="(default-src[^"]+)"', page)[0].decode()
    facts = {
        "name": name,
        "maxCharacters": MAX_CHARACTERS,
        "maxHits": MAX_HITS,
        "maxUploadBytes": MAX_UPLOAD_BYTES,
        "pieceSeconds": PIECE_SECONDS,
    }
    return page.replace(b"/* facts */", script_json(facts)), f"{policy}; frame-ancestors 'none'"


def _failure(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    status = 400 if isinstance(error, UsageError | ClientDisconnect) else 500
    return refusal(status, without_secrets(first_line(error)))
