"""The options of every command that takes words from subtitles or from the sound."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.help import MODEL, PICK, Decorator, under
from vidsift.errors import UsageError

if TYPE_CHECKING:
    from vidsift.words.transcriber import Recognise, Transcriber

_ARGUMENT_BY_OPTION = {
    "speech_model": "model",
    "speech_endpoint": "endpoint",
    "language": "language",
    "subtitles": "subtitles",
    "track": "track",
}

_source_options = under(
    PICK,
    click.option(
        "--language",
        metavar="CODE",
        help="Of the subtitles or the speech, such as en or zh-TW.  [default: detected]",
    ),
    click.option(
        "--subtitles",
        default="auto",
        metavar="FILE|none",
        help="Take this file, or none. auto takes a track or a file beside the video.",
    ),
    click.option(
        "--track",
        type=click.IntRange(1),
        metavar="N",
        help="Listen to this sound track; the first is 1.  [default: the one with speech]",
    ),
)


def recogniser_options(*other_flags: str) -> Decorator:
    """`other_flags` are further spellings of `--speech-model`."""
    return under(
        MODEL,
        click.option(
            *other_flags,
            "--speech-model",
            "speech_model",
            metavar="NAME",
            help="Listen with this model, even where there are subtitles: parakeet, a size of "
            "Whisper, a hub id or a folder.  [default: by language]",
        ),
        click.option(
            "--speech-endpoint",
            metavar="URL",
            help="Send speech to this OpenAI-compatible server.",
        ),
    )


def speech_options(*other_model_flags: str) -> Decorator:
    return options.together(_source_options, recogniser_options(*other_model_flags))


def take_transcriber(asked: dict[str, Any], recognise: Recognise = True) -> Transcriber:
    """Take `speech_options` or `recogniser_options` out of a command's arguments."""
    from vidsift.words.transcriber import Transcriber

    given = {name: asked.pop(flag) for flag, name in _ARGUMENT_BY_OPTION.items() if flag in asked}
    inputs = click.get_current_context().params.get("inputs")
    is_file_named = given.get("subtitles", "auto") not in ("auto", "none")
    if is_file_named and inputs and (inputs[1:] or os.path.isdir(inputs[0])):
        raise UsageError(
            "--subtitles FILE is for one video: for many, put each file beside its video"
        )
    return Transcriber(**given, recognise=recognise)
