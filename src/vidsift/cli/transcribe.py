"""`vidsift transcribe`"""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import click

from vidsift.cli import options
from vidsift.cli import speech_options as new_options
from vidsift.cli.batch import INPUT_HELP, Batch, format_option, input_options, runner_options
from vidsift.cli.help import MODEL, PICK, command, under
from vidsift.cli.terminal import printable, tell
from vidsift.errors import UsageError
from vidsift.times import parse_stretch
from vidsift.words.transcript import Transcript

if TYPE_CHECKING:
    from vidsift.words.transcriber import Transcriber

FORMATS = "vtt", "srt", "text"

subtitle_options = under(
    PICK,
    click.option(
        "--language",
        metavar="CODE",
        help="Of the subtitles or the sound track, such as en.  [default: detected]",
    ),
    click.option(
        "--subtitles",
        default="auto",
        metavar="FILE|none",
        help="Take this file, or none. auto takes a track or a file beside the video.",
    ),
)

speech_options = options.together(
    subtitle_options,
    under(
        MODEL,
        click.option(
            "--model",
            metavar="NAME",
            help="The Whisper model for speech without subtitles: a size, a hub id or a folder.",
        ),
    ),
)


def take_transcriber(
    asked: dict[str, Any], recognise: bool | Literal["if_installed"] = True
) -> Transcriber:
    """Take `speech_options` out of a command's arguments."""
    from vidsift.words.transcriber import Transcriber

    inputs = click.get_current_context().params["inputs"]
    if asked["subtitles"] not in ("auto", "none") and (inputs[1:] or os.path.isdir(inputs[0])):
        raise UsageError(
            "--subtitles FILE is for one video: for many, put each file beside its video"
        )
    return Transcriber(**options.take(asked, "model", "language", "subtitles"), recognise=recognise)


@command(
    "transcribe talk.mp4 > talk.vtt",
    "transcribe talks/ -o transcripts",
    epilog=INPUT_HELP,
)
@input_options
@new_options.speech_options("--model")
@options.stretch
@format_option(
    FORMATS, "What is printed, by default vtt; csv and parquet also save the results as a table."
)
@runner_options
def transcribe(start: str | None, end: str | None, **asked: Any) -> int:
    """Write down what is said, from subtitles or from the sound."""
    batch, stretch = Batch.take(asked), parse_stretch(start, end)
    output = str(batch.folder)
    if output.lower().endswith((".vtt", ".srt", ".txt")) and not os.path.isdir(output):
        raise UsageError("-o names a folder: for one subtitle file, redirect the output with >")

    from vidsift.corpus.tasks.transcribe import TranscribeTask

    task = TranscribeTask(new_options.take_transcriber(asked), batch.folder, *stretch)
    return batch.run(task, partial(_print, batch))


def _print(batch: Batch, record: dict[str, Any]) -> None:
    transcript = Transcript.from_dict(record)
    summary = printable(f"{transcript.source}: {transcript.summary}")
    if "subtitles" in record:
        click.echo(summary)
        for each in record["subtitles"]:
            click.echo(f"  {printable(each['path'])}")
    else:
        tell(summary)
        # Subtitle files are UTF-8, whatever the terminal's encoding is.
        click.echo(transcript.formatted(batch.format_among(FORMATS)).encode(), nl=False)
