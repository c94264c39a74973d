"""`vidsift caption`"""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click

from vidsift.captions import descriptions
from vidsift.captions.pruning import Pruning
from vidsift.captions.windows import parse_window
from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, input_options, run_options
from vidsift.cli.captioner_options import (
    MODEL_HELP,
    captioner_options,
    take_captioner,
)
from vidsift.cli.help import (
    MODEL,
    PICK,
    command,
    under,
)
from vidsift.cli.select import IMAGE_FORMATS, frame_options, select_task
from vidsift.cli.terminal import printable
from vidsift.errors import UsageError
from vidsift.times import format_time
from vidsift.tokens.names import CAPTION_SCORERS


@command("caption clip.mp4", "caption talk.mp4 --every scene > talk.vtt", epilog=INPUT_HELP)
@input_options
@under(MODEL, click.option("--model", metavar="NAME", help=MODEL_HELP))
@under(
    PICK,
    click.option(
        "--every",
        metavar="T|scene",
        help="Caption each scene, or each window of this length: 30s, 2m or 1:30.",
    ),
)
@options.keep(1.0)
@options.scorer(CAPTION_SCORERS)
@options.show
@captioner_options
@frame_options(k=2)
@run_options(
    (*IMAGE_FORMATS, *descriptions.FORMATS),
    "Of the saved frames, by default jpeg; of what --every prints, by default vtt; ",
)
def caption(model: str | None, every: str | None, show: bool, **asked: Any) -> int:
    """Caption videos from their best frames."""
    batch, device, loading = Batch.take(asked), asked["device"], take_captioner(asked)
    window = None if every is None else parse_window(every)
    if window is None and (wanted := set(batch.formats) & set(descriptions.FORMATS)):
        raise UsageError(
            f"--format {min(wanted)} needs --every; for one record a video, see --json"
        )
    if str(batch.folder).lower().endswith((".vtt", ".srt")) and not os.path.isdir(
        str(batch.folder)
    ):
        raise UsageError("-o names a folder: for one file, redirect the output with >")
    pruning = options.take(asked, "keep", "scorer") | {"seed": asked["seed"]}
    options.need_keep("scorer", "keep")
    if not Pruning(**pruning).drops and show:
        raise UsageError("--show needs --keep below 1")
    if show:
        batch.need_folder("--show")
        if window is not None:
            raise UsageError("--show draws one caption's frames: it does not go with --every")

    if not loading["endpoint"]:
        loading["runtime"] = batch.runtime(asked["runtime"])

    from vidsift.models.onnx_model import helper_device

    frames = select_task(batch, asked | {"device": helper_device(device)})

    from vidsift.captions.captioner import Captioner
    from vidsift.corpus.tasks.caption import CaptionTask

    task = CaptionTask(frames, Captioner(model, device=device, **loading, **pruning), window, show)
    return batch.run(task, partial(_print, batch))


def _print(batch: Batch, record: dict[str, Any]) -> None:
    source = printable(record["source"])
    if "subtitles" in record:
        click.echo(f"{source}: {len(record['windows'])} captions")
        for each in record["subtitles"]:
            click.echo(f"  {printable(each['path'])}")
    elif "windows" in record:
        click.echo(descriptions.from_record(record, batch.format_among(descriptions.FORMATS)))
    else:
        times = ", ".join(format_time(frame["time"]) for frame in record["frames"])
        stages = record.get("timings", {}).items()
        spent = "".join(
            f"; {stage} {seconds:.1f} s" for stage, seconds in stages if seconds >= 0.05
        )
        tokens = (
            f"; {record['tokens_kept']} of {record['tokens']} tokens" if "tokens" in record else ""
        )
        click.echo(f"{source} (frames at {times}{tokens}{spent})")
        for line in record["caption"].splitlines():
            click.echo(f"  {printable(line)}")
        if "picture" in record:
            click.echo(f"  shown in {printable(record['picture'])}")
