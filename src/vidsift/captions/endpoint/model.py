"""A model behind an OpenAI-compatible server: the request, and the answer in its reply."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from vidsift.captions.answer import Answer, Frames, Question, Remember, or_error
from vidsift.captions.endpoint.chat import Chat
from vidsift.captions.endpoint.completion import Completion
from vidsift.captions.endpoint.settings import Endpoint
from vidsift.captions.presets import Preset
from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.errors import AnswerError, ModelError, UsageError, VidsiftError
from vidsift.frames.selection import image_part
from vidsift.logs import log

_BETWEEN_FRAMES = "Next frame:"  # llama.cpp and Ollama fuse pictures that have no text between them
THINKING_TOKENS = 4096  # what a reasoning model gets on top of the answer's limit


class ServedModel:
    max_side: int | None = 768  # large frames exhaust a server's memory
    runtime: str | None = None

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint, self._model = endpoint, model
        self.identity = hashlib.sha256(f"{endpoint.identity} {model}".encode()).hexdigest()[:16]
        self.concurrency = endpoint.concurrency
        self._room = threading.Semaphore(endpoint.concurrency)
        self._chat = Chat(endpoint)
        self._thinks = self._told_of_thinking = self._has_answered = False
        self._token_counts: dict[object, tuple[int, int]] = {}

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
        parts = [*_parts(question.images, question.labels), _text_part(preset.prompt)]
        completion = self._complete_with_thinking(parts, preset.max_tokens)
        completion.check_finished(self._endpoint.name)
        if completion.is_from_ollama and len(question.images) > 1:
            self._check_for_dropped_frames(question.images, parts, completion.prompt_tokens)
        self._has_answered |= completion.has_answer
        return Answer(completion.text, completion.was_cut)

    def _complete_with_thinking(self, parts: list[dict[str, Any]], limit: int) -> Completion:
        """Thinking counts against the limit, so a model that is seen to think gets room for it."""
        if not self._thinks:
            completion = self._complete(parts, limit)
            if not completion.was_cut_by_thinking:
                return completion
            self._thinks = True
        completion = self._complete(parts, limit + THINKING_TOKENS)
        if completion.was_cut and not completion.has_answer and not self._has_answered:
            # Every other video would be billed for the same.
            cause = f"{self._model} spent {limit + THINKING_TOKENS} tokens and gave no answer"
            raise ModelError(f"{cause}: raise --max-tokens or see --thinking-off")
        if not self._told_of_thinking:
            self._told_of_thinking = True
            log.warning(
                f"{self._model} thinks before it answers, so each request allows "
                f"{THINKING_TOKENS} more tokens; --thinking-off or --extra-body can save them"
            )
        return completion

    def _complete(self, parts: list[dict[str, Any]], max_tokens: int) -> Completion:
        request = {"model": self._model, "messages": [{"role": "user", "content": parts}]}
        with self._room:
            return self._chat.complete(request, max_tokens)

    def _check_for_dropped_frames(
        self, images: Frames, parts: list[dict[str, Any]], tokens: int
    ) -> None:
        """Ollama drops the earliest frames that do not fit, and no field here can stop it.

        Only its token count shows that, once two short requests have told what one frame costs.
        """
        texts = [part for part in parts if "text" in part]
        smallest = min(images, key=lambda image: image.width * image.height)
        key = smallest.size, *(part["text"] for part in texts)
        if key not in self._token_counts:
            with suppress(VidsiftError):  # The answer is not known to be wrong, so it is kept.
                self._token_counts[key] = (
                    self._complete(texts, 1).prompt_tokens,
                    self._complete([image_part(smallest), *texts], 1).prompt_tokens,
                )
        bare, with_one = self._token_counts.get(key, (0, 0))
        advice = "raise OLLAMA_CONTEXT_LENGTH on the server, or lower -k"
        if not (tokens and 0 < bare < with_one):
            log.warning(f"Ollama may have read only the last of the {len(images)} frames: {advice}")
        elif (seen := round((tokens - bare) / (with_one - bare))) < len(images):
            cause = f"Ollama read only the last {max(seen, 0)} of the {len(images)} frames"
            raise AnswerError(f"{cause}, as no more fit in its context: {advice}", "dropped_frames")


def _parts(images: Frames, labels: Sequence[str]) -> list[dict[str, Any]]:
    texts = labels or [_BETWEEN_FRAMES] * len(images)
    pairs = zip(map(_text_part, texts), map(image_part, images), strict=True)
    parts = [part for pair in pairs for part in pair]
    return parts if labels else parts[1:]


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
