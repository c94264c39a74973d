"""An indexed video's notes, as one file to download."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from vidsift.corpus.output import stem_of
from vidsift.documents.note_taker import NoteTaker
from vidsift.retrieval.catalogue import IndexedVideo
from vidsift.times import time_in_name
from vidsift.urls import is_url
from vidsift.words.transcriber import Transcriber

# By format, the file's suffix and its media type. Markdown comes with a folder of pictures.
NOTES_FILES = {"pdf": (".pdf", "application/pdf"), "md": (".zip", "application/zip")}


def notes_file(
    video: IndexedVideo, path: str, kind: str, check_client: Callable[[], None]
) -> bytes:
    """Their times link to the video's bare name, and so play it once they lie beside it."""
    notes = NoteTaker(_transcriber_of(video)).notes(path, progress=lambda *_: check_client())
    name = video.name if is_url(video.name) else PurePath(video.name).name
    notes = replace(notes, source=name)
    if kind == "pdf":
        return notes.to_pdf(video=name)
    stem, pictures = stem_of(video.name), {}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for page in (page for page in notes.pages if page.picture):
            pictures[page.time] = f"{stem}_pictures/{time_in_name(page.time)}.jpg"
            archive.writestr(pictures[page.time], page.jpeg)
        text = notes.to_markdown(pictures, video=name)
        archive.writestr(f"{stem}.md", text.encode(errors="replace"))
    return file.getvalue()


def _transcriber_of(video: IndexedVideo) -> Transcriber:
    """Take the speech as the index did, so that the record has it already.

    An index may be somebody else's, so no sound and no key goes to a server that it names.
    """
    given = video.speech_options
    names = ["language", "track", "subtitles", *([] if given.get("endpoint") else ["model"])]
    options = {name: given[name] for name in names if name in given}
    return Transcriber(**options, recognise="if_installed")
