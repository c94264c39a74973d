"""`vidsift transcribe`"""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, format_option, input_options, runner_options
from vidsift.cli.help import command
from vidsift.cli.speech_options import speech_options, take_transcriber
from vidsift.cli.terminal import printable, tell
from vidsift.errors import UsageError
from vidsift.times import parse_stretch
from vidsift.words.transcript import Transcript

FORMATS = "vtt", "srt", "text"


@command(
    "transcribe talk.mp4 > talk.vtt",
    "transcribe talks/ -o transcripts",
    epilog=INPUT_HELP,
)
@input_options
@speech_options("--model")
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

    task = TranscribeTask(take_transcriber(asked), batch.folder, *stretch)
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
