"""`vidsift ask`"""

from __future__ import annotations

import json
import sys
from contextlib import nullcontext
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.captioner_options import MODEL_HELP, captioner_options, take_captioner
from vidsift.cli.help import MODEL, OUTPUT, PICK, command, under
from vidsift.cli.search import text_and_inputs, word_options
from vidsift.cli.speech_options import take_transcriber
from vidsift.cli.terminal import ProgressBar, printable, tell
from vidsift.errors import AnswerError, UsageError, VideoError
from vidsift.frames.request import make_request
from vidsift.system import whole_number
from vidsift.times import format_time
from vidsift.urls import public_name, without_secrets

_MOST_FRAMES = 64


@command(
    'ask "What colour is the car?" street.mp4',
    'ask "Summarise this" talk.mp4 -k 12 --endpoint http://localhost:8000/v1',
    epilog="A VIDEO is a file, a URL, or - for standard input.",
)
@click.argument("words", metavar="QUESTION VIDEO", nargs=-1, required=True)
@under(PICK, click.option("-k", default=4, metavar="N", help="Frames that the model sees."))
@word_options
@options.stretch
@under(OUTPUT, click.option("--json", "as_json", is_flag=True, help="Print one JSON line."))
@under(
    MODEL,
    click.option("--model", metavar="NAME", help=MODEL_HELP),
    click.option("--query-model", metavar="NAME", help="The SigLIP model that finds the frames."),
)
@captioner_options
@options.runtime
@options.device
def ask(words: tuple[str, ...], k: int, as_json: bool, model: str | None, **asked: Any) -> int:
    """Answer a question about a video, from the frames and words that bear on it."""
    from vidsift.captions.captioner import Captioner
    from vidsift.corpus.keys import is_stream
    from vidsift.frames.query import read_query
    from vidsift.retrieval.asking import evidence_for
    from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, lacks_extra
    from vidsift.retrieval.hits import read_kinds
    from vidsift.retrieval.searching import Searcher, copy_of
    from vidsift.video.reader import Video

    question, videos = text_and_inputs("ask", words)
    if len(videos) != 1:
        raise UsageError("ask needs a question in quotes, and then one video")
    read_query(question, None)
    request = make_request(
        whole_number("-k", k, _MOST_FRAMES), **options.take(asked, "start", "end")
    )
    kinds, transcriber = read_kinds(asked.pop("kinds")), take_transcriber(asked)
    loading, where = (
        take_captioner(asked | {"prompt": None}),
        options.take(asked, "device", "runtime"),
    )
    name, video = public_name(videos[0]), sys.stdin.buffer if videos[0] == "-" else videos[0]
    searcher = Searcher(asked["query_model"], **where, transcriber=transcriber)
    if lacks_extra(kinds):
        tell(f"note: {NEEDS_WORDS_EXTRA}")
    try:
        with (
            copy_of(video) if is_stream(videos[0]) else nullcontext(video) as opened,
            ProgressBar(name, logged=True) as bar,
        ):
            with Video(opened):  # A wrong name should not wait for a model's download.
                pass
            captioner = Captioner(model, **loading, **({} if loading["endpoint"] else where))
            selection, shown = evidence_for(question, opened, request, searcher, kinds, bar)
        answer = captioner.ask(selection, question, shown)
    except (VideoError, AnswerError) as error:
        failure = {"kind": error.kind, "message": without_secrets(error.message)}
        tell(f"error: {name}: {failure['message']}")
        if as_json:
            click.echo(json.dumps({"source": name, "error": failure}))
        return 1
    for warning in answer.warnings:
        tell(f"warning: {name}: {warning}")
    if as_json:
        record: dict[str, Any] = {"source": name, "question": question, "answer": answer.text}
        record |= {
            "times": selection.times,
            "words": shown,
            "model": answer.model,
            "warnings": answer.warnings,
        }
        click.echo(json.dumps(record))
    else:
        for line in answer.text.splitlines():
            click.echo(printable(line))
        click.echo(f"  (from the frames at {', '.join(map(format_time, selection.times))})")
    return 0


ask.params = [each for each in ask.params if each.name != "prompt"]  # The question is the prompt.
