"""`vidsift notes`"""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, format_option, runner_options
from vidsift.cli.help import OUTPUT, PICK, command, under
from vidsift.cli.speech_options import speech_options, take_transcriber
from vidsift.cli.terminal import printable
from vidsift.documents import MODEL_SIDE
from vidsift.documents.saving import SUFFIXES, check_destination
from vidsift.errors import UsageError
from vidsift.frames.candidate_count import parse_count
from vidsift.frames.request import make_request
from vidsift.storage import is_stored_remotely


@command("notes talk.mp4 -o talk.pdf", "notes talks/ -o notes", epilog=INPUT_HELP)
@under(
    OUTPUT,
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
    click.option(
        "-o",
        "--output",
        metavar="DIR|FILE",
        help="Save one video's notes as FILE.pdf or FILE.md, or any number in a folder.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON line a video."),
    format_option(
        ["pdf"], "In a folder, also save a PDF of each video, or all results as a table."
    ),
    click.option("--max-side", type=int, metavar="PIXELS", help="Shrink pictures to this size."),
    click.option(
        "--max-tokens",
        type=click.IntRange(min=1),
        metavar="N",
        help="Fit a model's budget: the words first, then the pictures that add the most.",
    ),
)
@under(
    PICK,
    click.option("-k", default="auto", metavar="N|auto", help="Pages; auto is one for each scene."),
    click.option(
        "--max-frames", type=int, metavar="N", help="The most pages of -k auto.  [default: 500]"
    ),
    options.stretch,
    click.option("--no-text", is_flag=True, help="Do not read the text in the frames."),
)
@speech_options("--model")
@runner_options
def notes(no_text: bool, max_tokens: int | None, **asked: Any) -> int:
    """Turn a video into pages of pictures, printed text and speech."""
    file = _take_file(asked)
    batch = Batch.take(asked)
    wanted = options.take(asked, "k", "start", "end", "max_frames", "max_side")
    wanted["k"] = parse_count(wanted["k"])
    if max_tokens and wanted["max_side"] is None:
        wanted["max_side"] = MODEL_SIDE
    request = make_request(**wanted)
    wanted |= {"start": request.start, "end": request.end}

    from vidsift.corpus.tasks.notes import NotesTask
    from vidsift.documents.note_taker import NoteTaker
    from vidsift.documents.pdf import check_installed
    from vidsift.documents.results import Notes

    is_pdf_file = file is not None and file.suffix.lower() == ".pdf"
    if with_pdf := "pdf" in batch.formats and not is_pdf_file:
        batch.need_folder("--format pdf")
    if with_pdf or is_pdf_file:
        check_installed()
    if file:
        _check_one_video(batch, file)
        check_destination(file, batch.overwrite)
    save = partial(Notes.save, path=file, overwrite=batch.overwrite) if file else None
    taker = NoteTaker(take_transcriber(asked, recognise="if_installed"), text=not no_text)
    task = NotesTask(taker, wanted, batch.folder, with_pdf, save, max_tokens)
    return batch.run(task, partial(_print, file))


def _take_file(asked: dict[str, Any]) -> Path | None:
    """Take `-o` out of the arguments if it names one document, and not a folder."""
    output = asked["output"]
    if not output or not output.lower().endswith(SUFFIXES) or os.path.isdir(output):
        return None
    if is_stored_remotely(output):
        raise UsageError("on remote storage, -o names a folder: add --format pdf for a PDF")
    asked["output"] = None
    return Path(output)


def _check_one_video(batch: Batch, file: Path) -> None:
    from vidsift.corpus.items import list_items

    if (count := len(list_items(batch.inputs, batch.videos, batch.split, sound=True))) > 1:
        raise UsageError(f"{file} holds the notes of one video, not of {count}: use -o DIR")


def _print(file: Path | None, record: dict[str, Any]) -> None:
    from vidsift.documents.results import Notes

    paths = [str(file)] if file else [each["path"] for each in record.get("documents", ())]
    if paths:
        pages = f"{len(record['pages'])} page{'s' * (len(record['pages']) != 1)}"
        click.echo(printable(f"{record['source']}: {pages} in {' and '.join(paths)}"))
    else:
        click.echo(Notes.from_dict(record).to_markdown(), nl=False)
