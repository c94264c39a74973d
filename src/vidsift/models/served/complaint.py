"""What a server's error means. Its status and its code decide, and its words only come last."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from vidsift.models.served.server import OWN_KEY

_READ_LETTERS = 10_000
_TOO_LARGE_CODES = {"context_length_exceeded", "exceed_context_size_error"}  # OpenAI, llama.cpp
_NO_CREDIT_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_error"}
_BAD_KEY_CODES = {"invalid_api_key", "authentication_error"}

# These come as HTTP 400, with the code that any wrong request gets.
_BAD_KEY = re.compile(
    r"valid api key|api key (is )?(not valid|invalid|expired)"  # Gemini
    r"|incorrect api key|missing (or invalid )?authorization header",
    re.I,
)
_NO_CREDIT = re.compile(
    r"credit balance is too low|reached your specified .{0,20}usage limits"  # Anthropic
    r"|insufficient (balance|credits?|funds)",
    re.I,
)
# No server has a code for the faults below, and llama.cpp and Ollama report some as a 500.
_NO_VISION = re.compile(
    r"provide the mmproj"  # llama.cpp
    r"|is not a multimodal model|at most 0 image"  # vLLM
    r"|missing data required for image input"  # Ollama
    r"|image_url is only supported by certain models"  # OpenAI
    r"|(does not|doesn't) support (images|image input|vision|multimodal)",
    re.I,
)
_TOO_MANY_IMAGES = re.compile(r"at most \d+ image|only supports one image|too many images", re.I)
_TOO_LARGE = re.compile(r"context (length|size|window)|model.len|too (long|large)", re.I)


class Verdict(NamedTuple):
    kind: str
    advice: str = ""

    @property
    def stops_the_run(self) -> bool:
        """Say whether every other request would fail in the same way."""
        return self.kind in ("refused", "quota", "unknown_model")


_NEEDS_KEY = Verdict("refused", f"put this server's key in {OWN_KEY}")


@dataclass(frozen=True)
class Complaint:
    status: int
    message: str
    codes: frozenset[str] = frozenset()  # the error's `code` and `type`, where they are words
    field: str | None = None  # the field of the request that it blames

    @classmethod
    def read(cls, status: int, text: str) -> Complaint:
        """Servers send an error nested, flat, in a list, as a bare string, or as a page."""
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            return cls(status, re.sub(r"<[^<>]*>", " ", text[:_READ_LETTERS]))
        codes, field = set[str](), None
        while content and isinstance(content, list | dict):
            if isinstance(content, list):
                content = content[0]
                continue
            codes |= {v for v in map(content.get, ("code", "type")) if isinstance(v, str)}
            field = _blamed_field(content) or field
            parts = map(content.get, ("message", "error", "detail", "msg"))
            content = next(filter(None, parts), text)
        message = content if isinstance(content, str) else text
        return cls(status, message[:_READ_LETTERS], frozenset(codes), field)

    def verdict(self, too_large: str = "send less") -> Verdict:
        """`too_large` is the advice for a request that does not fit."""
        return self._by_status_and_code(too_large) or self._by_words(too_large)

    def _by_status_and_code(self, too_large: str) -> Verdict | None:
        if self.status < 400:  # following it would send the request and the key to another place
            return Verdict("refused", "redirects are not followed: name the final URL")
        if self.status == 402 or self.codes & _NO_CREDIT_CODES:
            return Verdict("quota")
        if self.status in (401, 403) or self.codes & _BAD_KEY_CODES:
            return _NEEDS_KEY
        if "content_filter" in self.codes:  # Azure's, for the frames
            return Verdict("content_filter")
        if self.status in (404, 405, 501) or "model_not_found" in self.codes:
            return Verdict("unknown_model", "check --model and the URL")
        if self.status == 413 or self.codes & _TOO_LARGE_CODES:
            return Verdict("rejected", too_large)
        if self.status in (408, 429) or self.status > 500:
            return Verdict("server_error")
        return None

    def _by_words(self, too_large: str) -> Verdict:
        if _NO_CREDIT.search(self.message):
            return Verdict("quota")
        if _BAD_KEY.search(self.message):
            return _NEEDS_KEY
        if _NO_VISION.search(self.message):
            return Verdict("refused", "serve a model that takes images")
        if _TOO_MANY_IMAGES.search(self.message):
            return Verdict("rejected", "lower -k, or raise the server's image limit")
        if self.status == 500:
            return Verdict("server_error")
        if not _TOO_LARGE.search(self.message):
            return Verdict("rejected")
        also = "lower --max-tokens, or " if "max_tokens" in self.message else ""
        return Verdict("rejected", also + too_large)


def _blamed_field(error: dict[str, Any]) -> str | None:
    """OpenAI and vLLM name it in `param`, and pydantic at the end of `loc`."""
    path = error.get("loc")
    field = path[-1] if isinstance(path, list) and path else error.get("param")
    return field if isinstance(field, str) else None
