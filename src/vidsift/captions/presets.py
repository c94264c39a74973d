"""How each model is asked. The paper's four follow section 1.2 of PEEK's supplement."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from vidsift.errors import UsageError
from vidsift.models.hub import is_hub_id
from vidsift.system import whole_number

FREE_PROMPT_TOKENS = 128
MAX_TOKENS = 32_768


@dataclass(frozen=True)
class Preset:
    prompt: str
    max_tokens: int
    one_sentence: bool = False
    tiles: bool = True  # whether SmolVLM may split a frame, as its processor does by default
    max_pixels: tuple[int, ...] = ()  # a frame's limit, and those to fall back on without memory


def _one_sentence(prompt: str) -> Preset:
    return Preset(prompt, 30, one_sentence=True, tiles=False)


_WITH_EXAMPLES = (
    "Generate one short sentence (under 12 words) describing what is happening, "
    "like 'a man is playing guitar' or 'a woman is cooking'."
)
GENERIC, _ACTION = "generic", "action"
PRESETS = {
    # These models copy any example in a prompt, and invent a person when asked about a video.
    "smolvlm2-500m": _one_sentence("Describe this image in one short sentence of under ten words."),
    "smolvlm2-256m": _one_sentence("Describe this image in one short sentence."),
    # This suits data sets in which every clip shows somebody doing something.
    _ACTION: _one_sentence("What is happening? Answer in one short sentence of under ten words."),
    "qwen2.5-vl-3b": Preset("Describe this video in one sentence.", 50),
    "qwen2.5-vl-7b": Preset(_WITH_EXAMPLES, 50),
    "smolvlm2-2.2b": Preset(_WITH_EXAMPLES, 50),
    "qwen3.5-4b": Preset(
        "Write a single short caption (5\N{EN DASH}10 words) "
        "describing the main action in the video.",
        20,
        max_pixels=(401_408, 200_704),
    ),
    GENERIC: Preset("Describe this video in one short sentence.", 64, tiles=False),
}


def choose_preset(
    model: str, name: str | None = None, prompt: str | None = None, max_tokens: int | None = None
) -> Preset:
    """Without a `name`, go by the model's: a hub id, a folder, or what a server calls it."""
    if name is None:
        path = model.partition("@")[0] if is_hub_id(model) else model.replace("\\", "/")
        last = re.sub(r"/snapshots/.*", "", path).rstrip("/").rpartition("/")[2]
        by_model = (each for each in PRESETS if each != _ACTION)
        name = next((each for each in by_model if _letters(each) in _letters(last)), GENERIC)
    if name not in PRESETS:
        raise UsageError(f"unknown preset {name!r}: choose {', '.join(PRESETS)}")
    preset = PRESETS[name]
    if prompt is not None and prompt != preset.prompt:
        if not isinstance(prompt, str) or not prompt.strip():
            raise UsageError("the prompt is empty")
        free = {"max_tokens": FREE_PROMPT_TOKENS} if preset.one_sentence or name == GENERIC else {}
        preset = replace(preset, prompt=prompt, one_sentence=False, **free)  # type: ignore[arg-type]
    if max_tokens is not None:
        preset = replace(preset, max_tokens=whole_number("max_tokens", max_tokens, MAX_TOKENS))
    return preset


def for_question(preset: Preset, question: str, max_tokens: int | None) -> Preset:
    """Keep how the model is shown its pictures, and make room for a whole answer."""
    if not isinstance(question, str) or not question.strip():
        raise UsageError("the question is empty")
    limit = max_tokens or FREE_PROMPT_TOKENS
    return replace(preset, prompt=question, max_tokens=limit, one_sentence=False)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
