"""`vidsift select`"""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, input_options, run_options
from vidsift.cli.help import (
    MODEL,
    OUTPUT,
    PICK,
    Decorator,
    command,
    under,
)
from vidsift.cli.memory import use_one_heap
from vidsift.cli.terminal import print_table, printable
from vidsift.errors import UsageError
from vidsift.frames.candidate_count import parse_count
from vidsift.frames.pickers import PICKERS
from vidsift.frames.request import MAX_FRAMES, MAX_K, make_request
from vidsift.times import format_spans, format_time

if TYPE_CHECKING:
    from vidsift.corpus.tasks.select import SelectTask

IMAGE_FORMATS = ("jpeg", "jpg", "png")

_PICKS = "; ".join(f"{name}: {entry.summary}" for name, entry in PICKERS.items())
pick_option = click.option(
    "--pick",
    type=click.Choice(list(PICKERS)),
    help=f"{_PICKS}.  [default: cover; stratified for random, maxinfo and peek]",
)


def frame_options(k: int) -> Decorator:
    return under(
        PICK,
        click.option(
            "-k",
            default=str(k),
            metavar="N|auto",
            help=f"Frames a video, up to {MAX_K}; auto is one for each scene.",
        ),
        click.option(
            "--max-frames",
            type=int,
            metavar="N",
            help=f"The most that -k auto returns.  [default: {MAX_FRAMES}]",
        ),
        click.option(
            "--stages",
            is_flag=True,
            help="With -k auto, also each held stage of a slide or screen that builds up.",
        ),
        options.stretch,
        click.option(
            "--selector",
            default="default",
            metavar="NAME",
            help="A name from `vidsift models`, a trained folder or a hub id.",
        ),
        click.option(
            "--candidates",
            metavar="N|all",
            help="Score this many evenly spaced frames; all is 2 a second.  [default: by --pick]",
        ),
        pick_option,
        click.option("--query", metavar="TEXT", help="Score frames against this text."),
        under(
            MODEL,
            click.option(
                "--query-model", metavar="NAME", help="The SigLIP checkpoint that reads --query."
            ),
        ),
        under(
            OUTPUT,
            click.option(
                "--max-side", type=int, metavar="PIXELS", help="Shrink frames to this size."
            ),
        ),
        under(
            OUTPUT,
            click.option(
                "--sheet", is_flag=True, help="Also save the frames over the score curve."
            ),
        ),
        under(
            OUTPUT,
            click.option(
                "--grid",
                is_flag=True,
                help="Also save the frames as one picture, with their times.",
            ),
        ),
        options.strict,
        under(
            OUTPUT,
            click.option(
                "--count-frames",
                is_flag=True,
                help="Give each frame its index, even if the file must be read for it.",
            ),
        ),
    )


def select_task(batch: Batch, asked: dict[str, Any]) -> SelectTask:
    """`asked` holds the frame options, the seed, the device and the runtime, and nothing else."""
    name, drawn = asked.pop("selector"), options.take(asked, "sheet", "grid")
    loading = options.take(asked, "query", "query_model", "seed", "device")
    runtime = batch.runtime(asked.pop("runtime"), "query_runtime")
    explain = asked.pop("explain", False)
    request = replace(make_request(parse_count(asked.pop("k")), **asked), explain=explain)
    for option, is_given in (drawn | {"explain": explain}).items():
        if is_given:
            batch.need_folder(f"--{option}")

    if name == "default" and len(batch.inputs) == 1 and not os.path.isdir(batch.inputs[0]):
        from vidsift.models.selector_folder import shipped_encoder_model

        shipped_encoder_model(loading["device"]).start_loading()  # beside the imports below

    from vidsift.corpus.tasks.select import SelectTask
    from vidsift.frames.selector import Selector

    image_format = batch.format_among(IMAGE_FORMATS).replace("jpg", "jpeg")
    selector = Selector(name, **loading, runtime=runtime)
    return SelectTask(selector, selector.settled(request), batch.folder, image_format, **drawn)


@command(
    "select talk.mp4 -k auto -o slides --sheet", "select videos/ -k 8 -o frames", epilog=INPUT_HELP
)
@input_options
@frame_options(k=4)
@under(
    OUTPUT,
    click.option(
        "--explain", is_flag=True, help="Also save why each boundary between scenes is one, or not."
    ),
)
@run_options(IMAGE_FORMATS, "Of the saved frames, by default jpeg; ")
def select(**asked: Any) -> int:
    """Pick the frames worth showing to a model."""
    output = asked["output"] or ""
    if output.lower().endswith((".pdf", ".md")) and not os.path.isdir(output):
        raise UsageError(f"select saves frames in a folder: for {output}, use vidsift notes")
    use_one_heap()
    batch = Batch.take(asked)
    return batch.run(select_task(batch, asked), _print)


def _print(record: dict[str, Any]) -> None:
    scored = f", {record['candidates']} candidates scored" if record["candidates"] else ""
    click.echo(f"{printable(record['source'])} ({format_time(record['duration'])}{scored})")
    rows = [["time", "score", "stands for", "file" if record["frames"][0]["path"] else ""]]
    for frame in record["frames"]:
        score = "-" if frame["score"] is None else f"{frame['score']:.3f}"
        spans = format_spans(frame.get("spans", ()))  # an older folder's records have none
        rows.append([format_time(frame["time"]), score, spans, frame["path"] or ""])
    extras = (name for name in ("sheet", "grid", "explanation") if name in record)
    rows += [[name, "", "", record[name]] for name in extras]
    print_table(rows, right=(0, 1), indent=2)
