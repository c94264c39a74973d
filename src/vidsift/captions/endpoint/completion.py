"""What a server's successful reply holds: the answer, why it ended, and what it cost."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from vidsift.captions.answer import without_thinking
from vidsift.errors import AnswerError

_FILTERED = "content_filter", "refusal"  # Gemini adds its reason after the first.
_INTERRUPTED = "abort", "error", "insufficient_system_resource"


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str
    has_thought: bool
    prompt_tokens: int  # 0 where the server does not say
    is_from_ollama: bool

    @classmethod
    def read(cls, body: str) -> Completion | None:
        """Return None for what is no chat completion."""
        try:
            choice = (reply := json.loads(body))["choices"][0]
            message, usage = choice.get("message") or {}, reply.get("usage")
            text = message.get("content") or ""
            if not isinstance(text, str):
                text = "".join(part["text"] for part in text if part.get("type") == "text")
            reason = "refusal" if message.get("refusal") else str(choice.get("finish_reason"))
            thoughts = message.get("reasoning_content") or message.get("reasoning")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        has_thought = bool(thoughts) or "think>" in text or _thinking_tokens(usage) > 0
        is_from_ollama = reply.get("system_fingerprint") == "fp_ollama"
        return cls(text, reason, has_thought, _prompt_tokens(usage), is_from_ollama)

    @property
    def has_answer(self) -> bool:
        return bool(without_thinking(self.text))

    @property
    def was_cut(self) -> bool:
        return self.finish_reason == "length"

    @property
    def was_cut_by_thinking(self) -> bool:
        return self.was_cut and (self.has_thought or not self.has_answer)

    def check_finished(self, server: str) -> None:
        """Refuse an answer that the server broke off, however much of it came."""
        if self.finish_reason.startswith(_FILTERED):
            raise AnswerError(f"the content filter of {server} stopped the answer", _FILTERED[0])
        if self.finish_reason in _INTERRUPTED:
            raise AnswerError(f"{server} broke off: {self.finish_reason}", "server_error")


def _prompt_tokens(usage: Any) -> int:
    match usage:
        case {"prompt_tokens": int(count)}:
            return count
    return 0


def _thinking_tokens(usage: Any) -> int:
    match usage:
        case {"completion_tokens_details": {"reasoning_tokens": int(count)}}:
            return count
        case {
            "prompt_tokens": int(read),
            "completion_tokens": int(said),
            "total_tokens": int(sum_),
        }:
            return sum_ - read - said  # Gemini counts them only in the total.
    return 0
