"""`vidsift evaluate search`"""

from __future__ import annotations

import io
import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.clips import claim_results, hand_over, take_clips
from vidsift.cli.help import DATA, MODEL, OUTPUT, command, under
from vidsift.cli.search import keep_option, model_options
from vidsift.cli.terminal import ProgressBar, print_table, tell
from vidsift.models.runtimes import AUTO, RUNTIMES, TORCH
from vidsift.times import format_time

if TYPE_CHECKING:
    from vidsift.evaluation.search.evaluate import Evaluation

_RESULTS, _EMBEDDINGS = "search.json", "embeddings.npz"
_NO_BASELINE = "none"


@command("evaluate search test.jsonl", "evaluate search test.jsonl --limit 20 -o results")
@options.dataset
@options.videos
@options.split
@under(
    DATA,
    click.option(
        "--limit", type=click.IntRange(2), default=100, metavar="N", help="Clips to join."
    ),
    click.option(
        "--max-captions",
        type=click.IntRange(1),
        default=4,
        metavar="N",
        help="Search for this many captions a clip.",
    ),
)
@under(
    OUTPUT,
    click.option(
        "-o", "--output", type=Path, metavar="DIR", help="Save the JSON and the embeddings here."
    ),
)
@options.overwrite
@options.as_json
@model_options
@keep_option
@under(
    MODEL,
    click.option(
        "--baseline-runtime",
        type=click.Choice([*RUNTIMES, _NO_BASELINE]),
        default=AUTO,
        help="What embeds a frame a second. auto takes torch, in float32, if it is installed."
        " none leaves that slow part out.",
    ),
)
def search(
    limit: int,
    max_captions: int,
    output: Path | None,
    overwrite: bool,
    as_json: bool,
    baseline_runtime: str,
    **asked: Any,
) -> None:
    """Join clips into one video, and search it for their captions."""
    import numpy as np

    from vidsift.evaluation.search.evaluate import FORMAT, FORMAT_VERSION, evaluate_search
    from vidsift.evaluation.search.joined import join_clips
    from vidsift.frames.embedder import Embedder
    from vidsift.retrieval.pruned import PrunedEmbedder
    from vidsift.spacing import spread

    dataset, settings = take_clips(asked | {"limit": None}, "caption")
    embedder = PrunedEmbedder(asked["model"], asked["runtime"], asked["device"], asked["keep"])
    if baseline_runtime == AUTO:
        baseline_runtime = TORCH if find_spec("torch") else embedder.runtime
    baseline = None
    if baseline_runtime != _NO_BASELINE:
        baseline = Embedder(asked["model"], baseline_runtime, asked["device"])
    settings |= {"limit": limit, "max_captions": max_captions, "model": embedder.name}
    settings |= {"runtime": embedder.runtime, "keep": embedder.keep}
    settings |= {"baseline_runtime": baseline_runtime}

    captioned = [clip for clip in dataset.clips if clip.captions]
    clips = spread(captioned, limit)
    present = {clip.origin or clip.video for clip in clips}
    absent = spread([c for c in captioned if (c.origin or c.video) not in present], 2 * limit)
    with claim_results(output, "evaluate search", settings, (_RESULTS, _EMBEDDINGS), overwrite):
        with tempfile.TemporaryDirectory() as scratch, ProgressBar(logged=True) as bar:
            joined = join_clips(clips, Path(scratch, "joined.mp4"))
            for problem in joined.problems:
                tell(f"warning: left out {problem}")
            result, arrays = evaluate_search(joined, absent, embedder, baseline, max_captions, bar)

        def embeddings() -> dict[str, bytes]:
            np.savez(file := io.BytesIO(), frames=arrays["frames"], queries=arrays["queries"])
            return {_EMBEDDINGS: file.getvalue()}

        record = {"format": FORMAT, "version": FORMAT_VERSION, "settings": settings}
        record |= asdict(result)
        hand_over(record, as_json, lambda: _print(result), output and output / _RESULTS, embeddings)


def _print(result: Evaluation) -> None:
    length = format_time(result.duration, 0)
    click.echo(f"{result.clips} clips in {length}, {result.captions} captions, with 95% intervals")
    rows = [["way", "runtime", "frames", "CPU s", "recall@1", "against baseline", "recall@5"]]
    for row in result.rows:
        figures = (row.recall_at_1, ".1%"), (row.lead_at_1, "+.1%"), (row.recall_at_5, ".1%")
        texts = (figure.text(style) if figure else "-" for figure, style in figures)
        rows.append([row.way, row.runtime, str(row.frames), f"{row.cpu_seconds:.0f}", *texts])
    print_table(rows, right=(2, 3))
    click.echo('\n"Nothing matches well" was said for:')
    if result.warned_present:
        click.echo(f"  {result.warned_present.text('.1%')} of these captions")
    if result.warned_absent:
        others = f"{result.absent_captions} captions of other clips"
        click.echo(f"  {result.warned_absent.text('.1%')} of {others}")
