"""`vidsift search`"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.engine import engine_options, take_engine
from vidsift.cli.help import MODEL, OUTPUT, PICK, command, under
from vidsift.cli.speech_options import speech_options, take_transcriber
from vidsift.cli.terminal import ProgressBar, print_table, tell
from vidsift.errors import UsageError, VideoError
from vidsift.models import SIGLIP_BASE
from vidsift.storage import open_folder
from vidsift.times import format_time, parse_stretch
from vidsift.urls import public_name, without_secrets

if TYPE_CHECKING:
    from PIL.Image import Image

    from vidsift.corpus.items import Item
    from vidsift.retrieval.hits import Hit

_LOADING = "model", "runtime", "device", "keep"
_SHOWN_CHARACTERS = 64

model_options = options.together(
    under(
        MODEL,
        click.option(
            "--model",
            metavar="NAME",
            help=f"A SigLIP hub id or folder.  [default: the index's, or {SIGLIP_BASE}]",
        ),
    ),
    options.runtime,
    options.device,
)


keep_option = under(
    MODEL,
    click.option(
        "--keep",
        type=float,
        metavar="R",
        help="The share of a frame's tokens that SigLIP sees.  [default: the index's, or 1]",
    ),
)

word_options = options.together(
    under(
        PICK,
        click.option(
            "--in", "kinds", metavar="KINDS", help="Some of seen,said,written.  [default: all]"
        ),
    ),
    speech_options(),
)


@command(
    'search "a white cockatoo" talk.mp4',
    "search --image photo.jpg library -o hits --clips",
    epilog="""An INPUT is a video, a folder, a glob, a data set file, a URL, or - for standard
input. An INDEX is a folder that `vidsift index` wrote. With --image, leave out the TEXT. A part of
the TEXT in double quotes must be said or written exactly.""",
)
@click.argument("words", metavar="TEXT INDEX|INPUT...", nargs=-1, required=True)
@under(
    PICK,
    click.option("--image", metavar="FILE", help="Find frames like this picture."),
    click.option("--top", default=5, metavar="N", help="The most hits."),
    click.option("--only", metavar="GLOB", help="Of an index, search the videos of this name."),
)
@word_options
@options.stretch
@under(
    OUTPUT,
    click.option("-o", "--output", metavar="DIR", help="Save the frames, a sheet and a page."),
    click.option("--clips", is_flag=True, help="Also save each hit's stretch as a video."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON line a hit."),
)
@options.overwrite
@options.videos
@options.split
@engine_options
@model_options
@keep_option
def search(
    words: tuple[str, ...],
    image: str | None,
    top: int,
    only: str | None,
    kinds: str | None,
    output: str | None,
    as_json: bool,
    **asked: Any,
) -> int:
    """Find what is seen, said or written, in videos or in an index."""
    text, inputs = text_and_inputs("search", words) if image is None else (None, words)
    if not inputs:
        raise UsageError("search needs a text, and then an index or some videos")
    saving, loading = options.take(asked, "clips", "overwrite"), options.take(asked, *_LOADING)
    if saving["clips"] and output is None:
        raise UsageError("--clips needs -o DIR")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin.

    from vidsift.frames.query import read_query
    from vidsift.report.hits import PAGE, hit_folder
    from vidsift.retrieval.hits import MAX_TOP, WEAK_WARNING, nothing_matches_well, read_kinds
    from vidsift.system import whole_number

    wanted, top = read_query(text, image), whole_number("--top", top, MAX_TOP)
    read_kinds(kinds)
    is_index = _is_index(inputs, only, [name for name in asked if name in options.given()])
    with ExitStack() as held:
        folder, title = None, text or f"Like {os.path.basename(image or '')}"
        if output is not None:
            folder = held.enter_context(hit_folder(open_folder(output), title, top, **saving))
        if is_index:
            hits, failures = _search_index(inputs[0], loading, wanted, kinds, top, only), 0
        else:
            hits, failures = _search_inputs(
                inputs, loading, wanted, kinds, top, as_json, held, asked
            )
        records = folder.save(hits) if folder and hits else [hit.to_dict() for hit in hits]
    if hits and nothing_matches_well(hits):
        tell(f"warning: {WEAK_WARNING}")
    _print(records, as_json)
    if folder and hits:
        for problem in dict.fromkeys(folder.problems):
            tell(f"error: {problem}")
        failures += len(folder.problems)
        tell(f"see {folder.folder.path(PAGE)}")
    return int(failures > 0)


def text_and_inputs(command_name: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """Split the arguments. Refuse a text that comes last, or whose words came apart."""
    texts = [word for word in words if not _names_an_input(word)]
    inputs = [word for word in words if _names_an_input(word)]
    if inputs and texts and (words[0] != texts[0] or (len(words) > 2 and words[1] not in inputs)):
        mended = shlex.join([" ".join(texts), *map(public_name, inputs)])
        cause = "the text comes first" if words[0] != texts[0] else "put the text in quotes"
        raise UsageError(f"{cause}: vidsift {command_name} {mended}")
    return words[0], words[1:]


def _names_an_input(word: str) -> bool:
    from vidsift.datasets.files import is_video_name

    has_mark = any(mark in word for mark in ("/", os.sep, "*")) and " " not in word
    return word == "-" or has_mark or is_video_name(word, sound=True) or os.path.lexists(word)


def _is_index(inputs: Sequence[str], only: str | None, for_videos: Sequence[str]) -> bool:
    """Also refuse the options that do not apply."""
    from vidsift.retrieval.index import is_index

    found = any(map(is_index, inputs))
    if found and len(inputs) > 1:
        raise UsageError("an index is searched alone: add the other videos with `vidsift index`")
    if found and for_videos:
        raise UsageError(
            f"--{for_videos[0].replace('_', '-')} is for videos, and {inputs[0]} is an index"
        )
    if only is not None and not found:
        raise UsageError("--only is for an index: otherwise, name just the videos to search")
    return found


def _search_index(
    folder: str,
    loading: dict[str, Any],
    wanted: str | Image,
    kinds: str | None,
    top: int,
    only: str | None,
) -> list[Hit]:
    from vidsift.retrieval.hits import read_kinds
    from vidsift.retrieval.index import Index
    from vidsift.retrieval.meaning import is_wanted

    index = Index(folder, **loading)
    hits = index.search(wanted, top, kinds=kinds, only=only)
    wants_words = isinstance(wanted, str) and read_kinds(kinds) != {"seen"}
    if wants_words and (count := index.count_without_words()):
        lacking = f"the words of {count} video{'s' * (count > 1)} are not all in the index"
        tell(f"note: {lacking}: `vidsift index` adds them, with the words extra")
    if wants_words and is_wanted() and (count := index.count_without_meaning()):
        lacking = f"{count} video{'s' * (count > 1)} cannot be searched by meaning yet"
        tell(f"note: {lacking}: the next `vidsift index` adds that from the stored words")
    if not hits:
        tell(f"warning: nothing was found{f' in a video named {only}' if only else ''}")
    return hits


def _search_inputs(
    inputs: Sequence[str],
    loading: dict[str, Any],
    wanted: str | Image,
    kinds: str | None,
    top: int,
    as_json: bool,
    held: ExitStack,
    asked: dict[str, Any],
) -> tuple[list[Hit], int]:
    """Return the best hits, and how many videos failed."""
    from vidsift.corpus.items import list_items
    from vidsift.retrieval.contents import NEEDS_WORDS_EXTRA, lacks_extra
    from vidsift.retrieval.criteria import Criteria
    from vidsift.retrieval.hits import best_of
    from vidsift.retrieval.ranking import ranked
    from vidsift.retrieval.searching import Searcher, search_items

    start, end = parse_stretch(asked["start"], asked["end"])
    searcher, engine = Searcher(**loading, transcriber=take_transcriber(asked)), take_engine(asked)
    criteria = Criteria.of(wanted, kinds, searcher.embedder)
    if lacks_extra(criteria.kinds):
        tell(f"note: {NEEDS_WORDS_EXTRA}")
    items = list_items(inputs, asked["videos"], asked["split"], sound=True)
    items = [item if item.segment else replace(item, start=start, end=end) for item in items]
    hits: list[Hit] = []
    failures = 0
    with ProgressBar(items[0].source if len(items) == 1 else "videos", logged=True) as bar:
        for item, found in search_items(searcher, criteria, items, top, engine, held, bar):
            bar.wipe()
            if isinstance(found, VideoError):
                failures += 1
                _report(item, found, as_json)
                continue
            hits = best_of([*hits, *ranked(found.hits, top)], top)
            for warning in found.warnings:
                tell(f"warning: {item.source}: {warning}")
    if not hits and not failures:
        tell("warning: nothing was found")
    return hits, failures


def _report(item: Item, error: VideoError, as_json: bool) -> None:
    message = without_secrets(error.message)
    tell(f"error: {item.source}: {message}")
    if as_json:
        failure = {"kind": error.kind, "message": message}
        click.echo(json.dumps({"source": item.source, "error": failure}))


def _print(records: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        for record in records:
            click.echo(json.dumps(record))
    elif records:
        rows = [["score", "time", "start", "end", "video", "match", "by", ""]]
        for record in records:
            times = [format_time(record[name]) for name in ("time", "start", "end")]
            notes = [f"({name})" for name in ("weak", "stale", "away") if record[name]]
            notes += [f"(also at {place})" for place in record["places"][1:]]
            why, words = ", ".join(record["why"]), " ".join([_excerpt(record), *notes]).strip()
            rest = record["source"], record["match"], why, words
            rows.append([f"{record['score']:.3f}", *times, *rest])
        print_table(rows, right=range(4))


def _excerpt(record: dict[str, Any]) -> str:
    """Shorten a hit's words around the first that matched."""
    words: str = record["words"]
    if len(words) <= _SHOWN_CHARACTERS:
        return words
    first = record["highlights"][0][0] if record["why"][0] == "words" else 0
    lead = min(first - _SHOWN_CHARACTERS // 4, len(words) - _SHOWN_CHARACTERS)
    start = max(0, lead)
    end = start + _SHOWN_CHARACTERS
    return "…" * (start > 0) + words[start:end].strip() + "…" * (end < len(words))
