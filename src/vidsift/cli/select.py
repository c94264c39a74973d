"""`vidsift select`"""

from __future__ import annotations

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from vidsift.cli import options
from vidsift.cli.terminal import ProgressBar, print_table, printable, tell
from vidsift.errors import OutputError, UsageError, VideoError
from vidsift.frames.request import MAX_K, PICKS, make_request
from vidsift.times import format_time


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-k", default=4, help=f"Frames a video, up to {MAX_K}.")
@click.option("-o", "--output", type=Path, metavar="DIR", help="Save the frames here.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a video.")
@click.option("--start", metavar="T", help="Begin at this time: 83.5 or 1:23.5.")
@click.option("--end", metavar="T", help="Stop at this time.")
@click.option(
    "--selector",
    default="default",
    metavar="NAME",
    help="A name from `vidsift models`, a trained folder or a hub id.",
)
@click.option(
    "--candidates",
    metavar="N|all",
    help="Frames to score a video; all is 2 a second.  [default: 3 a bin, at least 24]",
)
@click.option(
    "--pick",
    type=click.Choice(PICKS),
    default=PICKS[0],
    help="The best of each time bin, or the k best anywhere.",
)
@click.option("--query", metavar="TEXT", help="Score frames against this text (torch extra).")
@click.option("--query-model", metavar="NAME", help="The SigLIP checkpoint that reads --query.")
@click.option(
    "--format",
    "image_format",
    type=click.Choice(["jpeg", "jpg", "png"], case_sensitive=False),
    default="jpeg",
    help="Of the saved frames.",
)
@click.option("--max-side", type=int, metavar="PIXELS", help="Shrink frames to this size.")
@click.option("--sheet", is_flag=True, help="Also save the frames over the score curve.")
@click.option("--strict", is_flag=True, help="Decode every frame, and refuse a damaged video.")
@options.overwrite
@options.seed
@options.device
def select(
    inputs: tuple[str, ...],
    output: Path | None,
    as_json: bool,
    selector: str,
    query: str | None,
    query_model: str | None,
    image_format: str,
    sheet: bool,
    overwrite: bool,
    seed: int,
    device: str,
    **asked: Any,
) -> int:
    """Pick the frames worth showing to a model.

    An INPUT is a video file, an http(s) URL, or - for standard input.
    """
    request = asdict(make_request(**asked))
    if sheet and output is None:
        raise UsageError("--sheet needs -o DIR to save the picture in")
    image_format = "png" if image_format == "png" else "jpeg"

    # NumPy's idle threads would spin for 0.1 s on the cores that decode.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from vidsift.corpus.output import OutputFolder
    from vidsift.frames.selector import Selector

    loaded = Selector(selector, query=query, query_model=query_model, seed=seed, device=device)
    folder = None
    if output is not None:
        settings = {"command": "select", "selector": loaded.name, "scorer": loaded.scorer.identity}
        settings |= request | {"format": image_format}
        del settings["strict"]  # it changes no result
        folder = OutputFolder(output, settings, overwrite=overwrite)

    failures = 0
    for number, name in enumerate(inputs, 1):
        try:
            with ProgressBar(f"{name} ({number} of {len(inputs)})") as bar:
                video = sys.stdin.buffer if name == "-" else name
                selection = loaded.select(video, **request, progress=bar)
            record = (
                folder.save(selection, image_format, sheet=sheet) if folder else selection.to_dict()
            )
        except (VideoError, OutputError) as error:
            failures += 1
            record = {"source": name, "error": {"kind": error.kind, "message": error.message}}
            tell(f"error: {name}: {error.message}")
        for warning in record.get("warnings", ()):
            tell(f"warning: {name}: {warning}")
        if as_json:
            click.echo(json.dumps(record))
        elif "error" not in record:
            _print(record)
    return int(failures > 0)


def _print(record: dict[str, Any]) -> None:
    scored = f", {record['candidates']} candidates scored" if record["candidates"] else ""
    click.echo(f"{printable(record['source'])} ({format_time(record['duration'])}{scored})")
    rows = [["time", "score", "file" if record["frames"][0]["path"] else ""]]
    for frame in record["frames"]:
        score = "-" if frame["score"] is None else f"{frame['score']:.3f}"
        rows.append([format_time(frame["time"]), score, frame["path"] or ""])
    if "sheet" in record:
        rows.append(["sheet", "", record["sheet"]])
    print_table(rows, right=(0, 1), indent=2)
