"""`vidsift data check`"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import click

from vidsift.cli import options
from vidsift.cli.clips import with_public_names
from vidsift.cli.help import (
    OUTPUT,
    Group,
    command,
    under,
)
from vidsift.cli.terminal import ProgressBar, print_table, printable
from vidsift.datasets.records import Clip, Dataset, count_problems
from vidsift.urls import identity, public_name

_SHOWN = 10  # of each kind


@click.group(cls=Group, sections={"Commands": {"check": "data"}})
def data() -> None:
    """Work with data sets."""


@command("data check clips.jsonl", "data check annotations.json --videos videos/")
@options.dataset
@options.videos
@options.split
@under(
    OUTPUT,
    click.option("--json", "as_json", is_flag=True, help="Print every clip and problem as JSON."),
)
def check(dataset: Path, videos: Path | None, split: str | None, as_json: bool) -> int:
    """Show what a data set holds, and what is missing or wrong.

    DATASET is an annotation file, or a folder with a subfolder a class.
    """
    from vidsift.datasets.check import check_videos
    from vidsift.datasets.reader import read_dataset

    with ProgressBar("opening videos", logged=True) as bar:
        read = check_videos(read_dataset(dataset, videos, split), bar)
    counts = {
        "clips_listed": len(read.listed),
        "clips_usable": len(read.clips),
        "videos": len({identity(clip.video) for clip in read.listed}),
        "captions": sum(len(clip.captions) for clip in read.listed),
        "labels": len({clip.label for clip in read.listed} - {None}),
    }
    if as_json:
        record = with_public_names(asdict(read))
        click.echo(json.dumps(record | {"counts": counts | count_problems(read.problems)}))
    else:
        _print(read, counts)
    return int(bool(read.problems))


def _print(dataset: Dataset, counts: dict[str, int]) -> None:
    click.echo(printable(f"{dataset.path}: {dataset.format}"))
    rows = [[name.replace("_", " "), str(count)] for name, count in counts.items()]
    rows += [["first clip", _describe(clip)] for clip in dataset.listed[:1]]
    print_table(rows, indent=2)
    groups = {"notes": list(dataset.notes)}
    for problem in dataset.problems:
        groups.setdefault(problem.kind.replace("_", " "), []).append(str(problem))
    for title, lines in groups.items():
        if lines:
            click.echo(f"{title}: {len(lines)}")
        for line in lines[:_SHOWN]:
            click.echo(f"  {printable(line)}")
        if len(lines) > _SHOWN:
            click.echo(f"  and {len(lines) - _SHOWN} more; --json lists them all")


def _describe(clip: Clip) -> str:
    parts = [public_name(clip.video)]
    if clip.start is not None or clip.end is not None:
        parts.append(f"{clip.start or 0:g} s to " + (f"{clip.end:g} s" if clip.end else "the end"))
    if clip.label is not None:
        parts.append(f"label {clip.label!r}")
    return ", ".join(parts + [repr(caption) for caption in clip.captions[:1]])
