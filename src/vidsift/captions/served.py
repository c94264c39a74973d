"""A model behind an OpenAI-compatible server: the request, its retries, and the answer."""

from __future__ import annotations

import hashlib
import json
import os
import random
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from vidsift.captions.answer import Answer, Question, Remember, or_error
from vidsift.captions.post import NoReplyError, Reply, post
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.captions.server import KEY_VARIABLES, Endpoint
from vidsift.errors import AnswerError, ModelError, UsageError, VidsiftError
from vidsift.frames.selection import image_part

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 120.0  # seconds
_NO_VISION = re.compile(
    r"mmproj|projector|multi-?modal|image input|not support (image|vision)", re.I
)
_TOO_MANY_IMAGES = re.compile(r"(at most|too many|more than|only|limit|max).{0,30}image", re.I)
_TOO_LARGE = re.compile(r"context|too (long|large)|memory", re.I)


class ServedModel:
    max_side: int | None = 768  # large frames exhaust a server's memory

    def __init__(self, endpoint: Endpoint, model: str, preset: Preset) -> None:
        self._endpoint, self._model, self._preset = endpoint, model, preset
        self.identity = hashlib.sha256(f"{endpoint.identity} {model}".encode()).hexdigest()[:16]
        self.concurrency = endpoint.concurrency
        self._room = threading.Semaphore(endpoint.concurrency)
        self._key = next(filter(None, (os.environ.get(n, "").strip() for n in KEY_VARIABLES)), "")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("the API key in the environment holds characters that no key has")
        self._settings = {"max_tokens": preset.max_tokens, "temperature": 0}

    def check(self, pruning: Pruning) -> None:
        if pruning.drops:
            raise UsageError(
                "--keep needs a local model: a server runs its own vision tower. "
                "To save there, lower -k or --max-side"
            )

    def load(self, pruning: Pruning = UNPRUNED) -> None:
        pass

    def ask_all(
        self, batch: Sequence[Question], remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        with ThreadPoolExecutor(self.concurrency) as threads:
            return list(threads.map(partial(or_error, self.ask), batch))

    def ask(self, question: Question) -> Answer:
        content: list[dict[str, Any]] = []
        for image in question.images:
            if content:  # llama.cpp and Ollama would fuse two adjacent images
                content.append({"type": "text", "text": "Next frame:"})
            content.append(image_part(image))
        content.append({"type": "text", "text": self._preset.prompt})
        with self._room:
            reply = self._post(
                {"model": self._model, "messages": [{"role": "user", "content": content}]}
            )
        return self._answer_in(reply)

    def _post(self, request: dict[str, Any]) -> Reply:
        endpoint, failures = self._endpoint, 0
        while True:
            settings, wait = self._settings, None
            try:
                body = request | settings | endpoint.fields
                reply = post(endpoint.chat_url, body, self._key, endpoint.timeout)
            except NoReplyError as error:
                cause = self._safe(str(error))
                if error.kind == "unreachable":
                    raise ModelError(f"cannot reach {endpoint.name}: {cause}", error.kind) from None
                failure = AnswerError(f"{endpoint.name} gave no answer: {cause}", error.kind)
            else:
                if reply.status == 200:
                    return reply
                if reply.status in (400, 422) and (mended := _mended(settings, reply.text)):
                    self._settings = mended
                    continue
                failure, wait = self._passing_failure(reply), reply.retry_after
            failures += 1
            if failures > endpoint.retries or (wait or 0) > _LONGEST_WAIT:
                raise failure
            backoff = _FIRST_WAIT * 2 ** (failures - 1) * random.uniform(1, 1.5)
            time.sleep(min(_LONGEST_WAIT, backoff) if wait is None else wait)

    def _passing_failure(self, reply: Reply) -> AnswerError:
        """Return a failure that asking again may mend, and raise any other."""
        status, said = reply.status, self._safe(reply.error_message)
        cause = f"{self._endpoint.name} answered HTTP {status}" + (f": {said}" if said else "")
        if status in (401, 403):
            raise ModelError(
                f"{cause} (the key is read from {' or '.join(KEY_VARIABLES)})", "refused"
            )
        if "insufficient_quota" in reply.text or status == 402:
            raise ModelError(cause, "quota")
        if status in (404, 405):
            raise ModelError(f"{cause} (check --model and the URL)", "unknown_model")
        if status < 400:  # following it would send the frames and the key to another place
            raise ModelError(f"{cause} (redirects are not followed: name the final URL)", "refused")
        if _TOO_MANY_IMAGES.search(said) and status != 429:
            raise AnswerError(f"{cause} (lower -k, or raise the server's image limit)", "rejected")
        if _NO_VISION.search(said) and status != 429:
            raise ModelError(f"{cause} (serve a model that takes images)", "refused")
        if status in (408, 429) or status >= 500:
            return AnswerError(cause, "server_error")
        is_large = status == 413 or _TOO_LARGE.search(said)
        raise AnswerError(f"{cause} (lower -k or --max-side)" if is_large else cause, "rejected")

    def _answer_in(self, reply: Reply) -> Answer:
        try:
            choice = json.loads(reply.text)["choices"][0]
            content = choice["message"].get("content") or ""
            if not isinstance(content, str):
                content = "".join(part["text"] for part in content if part.get("type") == "text")
            return Answer(self._redacted(content), choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            said = self._safe(reply.error_message)
            raise AnswerError(f"{self._endpoint.name} sent no chat completion: {said}") from None

    def _safe(self, text: str) -> str:
        return " ".join(self._redacted(text).split())[:300]

    def _redacted(self, text: str) -> str:
        """Servers quote a key that they reject. A short one is a stand-in, and may be a word."""
        in_url = (value for _, value in parse_qsl(urlsplit(self._endpoint.url).query))
        for secret in (self._key, *in_url):
            if len(secret) >= 6:
                text = text.replace(secret, "[key]")
        return text


def _mended(settings: dict[str, int], complaint: str) -> dict[str, int] | None:
    """Change the field that a 400 names. Each can change only once."""
    settings = dict(settings)
    if "max_tokens" in settings and "max_tokens" in complaint:
        settings["max_completion_tokens"] = settings.pop("max_tokens")
    elif "temperature" in settings and "temperature" in complaint:
        del settings["temperature"]
    else:
        return None
    return settings
