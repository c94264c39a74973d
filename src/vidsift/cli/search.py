"""`vidsift search`"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.help import MODEL, OUTPUT, PICK, command, under
from vidsift.cli.terminal import ProgressBar, print_table, tell
from vidsift.errors import UsageError, VideoError, VidsiftError
from vidsift.models import SIGLIP_BASE
from vidsift.storage import is_stored_remotely, open_folder
from vidsift.times import format_time, parse_stretch
from vidsift.urls import without_secrets

if TYPE_CHECKING:
    from vidsift.corpus.items import Item
    from vidsift.frames.query import Query
    from vidsift.retrieval.hits import Hit

_LOADING = "model", "runtime", "device"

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


@command(
    'search "a white cockatoo" talk.mp4',
    "search --image photo.jpg library -o hits --clips",
    epilog="""An INPUT is a video, a folder, a glob, a data set file, a URL, or - for standard
input. An INDEX is a folder that `vidsift index` wrote. With --image, leave out the TEXT.""",
)
@click.argument("words", metavar="TEXT INDEX|INPUT...", nargs=-1, required=True)
@under(
    PICK,
    click.option("--image", metavar="FILE", help="Find frames like this picture."),
    click.option("--top", default=5, metavar="N", help="The most hits."),
    click.option("--only", metavar="GLOB", help="Of an index, search the videos of this name."),
)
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
@model_options
def search(
    words: tuple[str, ...],
    image: str | None,
    top: int,
    only: str | None,
    output: str | None,
    as_json: bool,
    **asked: Any,
) -> int:
    """Find the moments that a text describes, in videos or in an index."""
    text, inputs = (words[0], words[1:]) if image is None else (None, words)
    if not inputs:
        raise UsageError("search needs a text, and then an index or some videos")
    saving, loading = options.take(asked, "clips", "overwrite"), options.take(asked, *_LOADING)
    if saving["clips"] and output is None:
        raise UsageError("--clips needs -o DIR")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin.

    from vidsift.frames.query import read_query
    from vidsift.report.hits import PAGE, hit_folder
    from vidsift.retrieval.hits import MAX_TOP, WEAK_WARNING
    from vidsift.system import whole_number

    wanted, top = read_query(text, image), whole_number("--top", top, MAX_TOP)
    is_index = _is_index(inputs, only, asked)
    with ExitStack() as held:
        folder, title = None, text or f"Like {os.path.basename(image or '')}"
        if output is not None:
            folder = held.enter_context(hit_folder(open_folder(output), title, top, **saving))
        if is_index:
            from vidsift.retrieval.index import Index

            hits, failures = Index(inputs[0], **loading).search(wanted, top, only=only), 0
            if not hits:
                tell(f"warning: the index holds no video{f' named {only}' if only else ''}")
        else:
            from vidsift.frames.embedder import Embedder
            from vidsift.frames.query import Query

            query = Query(Embedder(*loading.values()), wanted)
            hits, failures = _search_inputs(query, inputs, top, as_json, held, **asked)
        records = folder.save(hits) if folder and hits else [hit.to_dict() for hit in hits]
    _print(records, as_json)
    if hits and hits[0].is_weak:
        tell(f"warning: {WEAK_WARNING}")
    if folder and hits:
        for problem in dict.fromkeys(folder.problems):
            tell(f"error: {problem}")
        failures += len(folder.problems)
        tell(f"see {folder.folder.path(PAGE)}")
    return int(failures > 0)


def _is_index(inputs: Sequence[str], only: str | None, for_videos: dict[str, Any]) -> bool:
    """Also refuse the options that do not apply."""
    from vidsift.datasets.files import is_video_name
    from vidsift.retrieval.indexing import index_settings

    def is_one(name: str) -> bool:
        is_folder = os.path.isdir(name) or (is_stored_remotely(name) and not is_video_name(name))
        return is_folder and bool(index_settings(open_folder(name)))

    is_index = any(map(is_one, inputs))
    if is_index and len(inputs) > 1:
        raise UsageError("an index is searched alone: add the other videos with `vidsift index`")
    if is_index and (given := [name for name, value in for_videos.items() if value is not None]):
        raise UsageError(f"--{given[0]} is for videos, and {inputs[0]} is an index")
    if only is not None and not is_index:
        raise UsageError("--only is for an index: otherwise, name just the videos to search")
    return is_index


def _search_inputs(
    query: Query,
    inputs: Sequence[str],
    top: int,
    as_json: bool,
    held: ExitStack,
    *,
    start: str | None,
    end: str | None,
    videos: Path | None,
    split: str | None,
) -> tuple[list[Hit], int]:
    """Return the best hits, and how many videos failed."""
    from vidsift.corpus.items import list_items
    from vidsift.retrieval.hits import best_of
    from vidsift.retrieval.searching import SearchTask

    task = SearchTask(query, top, *parse_stretch(start, end), held)
    items = list_items(inputs, videos, split)
    hits: list[Hit] = []
    failures = 0
    for number, item in enumerate(items, 1):
        label = item.source + (f" ({number} of {len(items)})" if len(items) > 1 else "")
        with ProgressBar(label, logged=True) as bar:
            found = item.error or task.attempt(item, bar)
        if isinstance(found, VideoError):
            failures += 1
            _report(item, found, as_json)
        elif isinstance(found, VidsiftError):
            raise found
        else:
            hits = best_of([*hits, *found.hits], top)
            for warning in found.warnings:
                tell(f"warning: {item.source}: {warning}")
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
        rows = [["score", "time", "start", "end", "video", ""]]
        for record in records:
            times = [format_time(record[name]) for name in ("time", "start", "end")]
            note = "weak" if record["weak"] else ""
            rows.append([f"{record['score']:.3f}", *times, record["source"], note])
        print_table(rows, right=range(4))
