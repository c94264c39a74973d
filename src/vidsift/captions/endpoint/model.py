"""A model behind an OpenAI-compatible server: the request, and the answer in its reply."""

from __future__ import annotations

import hashlib
import json
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from vidsift.captions.answer import Answer, Frames, Question, Remember, or_error
from vidsift.captions.endpoint.complaint import Complaint
from vidsift.captions.endpoint.connection import Connection
from vidsift.captions.endpoint.settings import Endpoint
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.errors import AnswerError, UsageError, VidsiftError
from vidsift.frames.selection import image_part

_BETWEEN_FRAMES = "Next frame:"  # llama.cpp and Ollama fuse pictures that have no text between them
_OLLAMA = "fp_ollama"  # its `system_fingerprint`


class ServedModel:
    max_side: int | None = 768  # large frames exhaust a server's memory
    corrections: Sequence[str] = ()
    runtime: str | None = None

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint, self._model = endpoint, model
        self.identity = hashlib.sha256(f"{endpoint.identity} {model}".encode()).hexdigest()[:16]
        self.concurrency = endpoint.concurrency
        self._room = threading.Semaphore(endpoint.concurrency)
        self._connection = Connection(endpoint)
        self._counted: set[tuple[tuple[int, int], ...]] = set()  # the sizes of a request's frames
        self._counting = threading.Lock()

    def check(self, pruning: Pruning) -> None:
        if pruning.drops:
            raise UsageError(
                "--keep needs a local model: a server runs its own vision tower. "
                "To save there, lower -k or --max-side"
            )

    def load(self, pruning: Pruning = UNPRUNED) -> None:
        pass

    def ask_all(
        self, batch: Sequence[Question], preset: Preset, remember: Remember | None
    ) -> Sequence[Answer | VidsiftError]:
        with ThreadPoolExecutor(self.concurrency) as threads:
            return list(threads.map(lambda each: or_error(self.ask, each, preset), batch))

    def ask(self, question: Question, preset: Preset) -> Answer:
        answer, completion = self._complete(_parts(question.images, question.labels), preset)
        if completion.get("system_fingerprint") == _OLLAMA and len(question.images) > 1:
            self._warn_of_cut_frames(question, preset, _prompt_tokens(completion))
        return answer

    def _complete(
        self, parts: list[dict[str, Any]], preset: Preset
    ) -> tuple[Answer, dict[str, Any]]:
        """Send the parts, followed by the prompt."""
        content = [*parts, _text_part(preset.prompt)]
        request = {"model": self._model, "messages": [{"role": "user", "content": content}]}
        with self._room:
            body = self._connection.complete(request, preset.max_tokens)
        try:
            choice = (completion := json.loads(body))["choices"][0]
            text = choice["message"].get("content") or ""
            if not isinstance(text, str):
                text = "".join(part["text"] for part in text if part.get("type") == "text")
            was_cut = choice.get("finish_reason") == "length"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            said = self._connection.one_line(Complaint.read(200, body).message)
            raise AnswerError(f"{self._endpoint.name} sent no chat completion: {said}") from None
        return Answer(self._connection.key.blanked_in(text), was_cut), completion

    def _warn_of_cut_frames(self, question: Question, preset: Preset, tokens: int) -> None:
        """Ollama drops the earliest frames that do not fit, and no field here can stop it.

        Only its token count shows that, once two short requests have told what one frame costs.
        """
        images, label = question.images, (*question.labels, _BETWEEN_FRAMES)[0]
        sizes = tuple(image.size for image in images)
        with self._counting:
            if sizes in self._counted:
                return
            self._counted.add(sizes)
        smallest = min(images, key=lambda image: image.width * image.height)
        try:
            bare, with_one = (
                _prompt_tokens(self._complete(parts, preset)[1])
                for parts in ([], [image_part(smallest), _text_part(label)])
            )
        except VidsiftError:  # the caption that we have must not be lost over this
            bare = with_one = 0
        if not (tokens and 0 < bare < with_one):
            what = f"may have read only the last of the {len(images)} frames"
        elif (seen := round((tokens - bare) / (with_one - bare))) < len(images):
            what = f"read only the last {max(seen, 0)} of the {len(images)} frames"
        else:
            return
        logging.getLogger("vidsift").warning(
            f"Ollama {what}, as it drops what does not fit in its context: "
            "raise OLLAMA_CONTEXT_LENGTH on the server, or lower -k"
        )


def _parts(images: Frames, labels: Sequence[str]) -> list[dict[str, Any]]:
    texts = labels or [_BETWEEN_FRAMES] * len(images)
    pairs = zip(map(_text_part, texts), map(image_part, images), strict=True)
    parts = [part for pair in pairs for part in pair]
    return parts if labels else parts[1:]


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _prompt_tokens(completion: dict[str, Any]) -> int:
    """Return 0 where the server does not say."""
    match completion:
        case {"usage": {"prompt_tokens": int(count)}}:
            return count
    return 0
