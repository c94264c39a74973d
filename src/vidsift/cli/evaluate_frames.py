"""`vidsift evaluate frames`"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vidsift.cli import options
from vidsift.cli.clips import read_captioned, tell_left_out
from vidsift.cli.terminal import ProgressBar, print_table
from vidsift.errors import UsageError
from vidsift.frames.request import make_request, parse_candidates
from vidsift.models import SIGLIP_BASE
from vidsift.system import write_atomically, write_json

if TYPE_CHECKING:
    from vidsift.evaluation.frames import Evaluation

_RESULTS, _PLOT = "frames.json", "frames.png"


@click.group()
def evaluate() -> None:
    """Measure selectors on a data set."""


@evaluate.command()
@options.dataset
@click.option(
    "--selector",
    "--selectors",
    "names",
    multiple=True,
    default=["default"],
    metavar="NAME,...",
    help="Selectors to judge; uniform and the oracle always are.",
)
@click.option(
    "-k", "budgets", multiple=True, default=["1,2,4,8"], metavar="K,...", help="Frames a clip."
)
@click.option("-o", "--output", type=Path, metavar="DIR", help="Save the JSON and the plot here.")
@options.videos
@options.split
@click.option("--candidates", metavar="N|all", help="For the selectors, as in select.")
@click.option(
    "--grid",
    default="11",
    metavar="N|all",
    help="Evenly spaced frames a clip, for the oracle and the rankings.",
)
@click.option(
    "--teacher",
    default=SIGLIP_BASE,
    metavar="NAME",
    help="A SigLIP checkpoint: a hub id or a folder.",
)
@click.option("--lower-case/--as-typed", default=True, help="How the teacher gets the captions.")
@options.max_captions
@options.cache
@options.overwrite
@options.seed
@options.device
@options.as_json
def frames(
    dataset: Path,
    names: tuple[str, ...],
    budgets: tuple[str, ...],
    output: Path | None,
    videos: Path | None,
    split: str | None,
    candidates: str | None,
    grid: str,
    teacher: str,
    lower_case: bool,
    max_captions: int | None,
    cache: Path | None,
    overwrite: bool,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    """Score the selectors' picks with the teacher."""
    ks = sorted({make_request(click.INT(k), candidates=candidates).k for k in _items(budgets)})
    slots = parse_candidates(grid) or 1
    if slots != "all" and slots < max(ks):
        raise UsageError(f"the oracle cannot pick {max(ks)} frames of {slots}: raise --grid")

    from vidsift.corpus.cache import Cache
    from vidsift.corpus.claim import claim_folder
    from vidsift.evaluation.frames import FORMAT, FORMAT_VERSION, ORACLE, evaluate_frames
    from vidsift.evaluation.teacher import Teacher
    from vidsift.frames.selector import Selector

    selectors = [Selector(n, seed=seed, device=device) for n in _items(names) if n != ORACLE]
    clips = read_captioned(dataset, videos, split)
    settings = {
        "dataset": dataset.name,
        "rows": clips.digest,
        "selectors": {selector.name: selector.scorer.identity for selector in selectors},
        "k": ks,
        "candidates": parse_candidates(candidates),
        "grid": slots,
        "teacher": teacher,
        "lower_case": lower_case,
        "max_captions": max_captions,
        "seed": seed,
    }
    if output is not None:
        from vidsift.evaluation.plot import plot_gap_closed  # a missing extra shows before the work

        claim_folder(
            output,
            {"command": "evaluate frames"} | settings,
            (_RESULTS, _PLOT),
            overwrite=overwrite,
        )
    with Cache(cache) as store, ProgressBar(logged=True) as bar:
        judge = Teacher(
            teacher, store, lower_case=lower_case, max_captions=max_captions, device=device
        )
        result = evaluate_frames(
            clips,
            selectors,
            ks,
            judge,
            store,
            grid=slots,
            candidates=candidates,
            seed=seed,
            report=bar,
        )
    tell_left_out(result.problems[len(clips.problems) :])
    record = {"format": FORMAT, "version": FORMAT_VERSION, "settings": settings} | asdict(result)
    if as_json:
        click.echo(json.dumps(record))
    else:
        _print(result)
    if output is not None:
        write_json(output / _RESULTS, record)
        write_atomically(output / _PLOT, plot_gap_closed(result))


def _items(values: tuple[str, ...]) -> list[str]:
    """Split at commas, but for those in a folder's name."""
    parts = ([value] if Path(value).is_dir() else value.split(",") for value in values)
    return [item.strip() for part in parts for item in part]


def _print(result: Evaluation) -> None:
    click.echo(f"{result.clips} clips of {result.videos} videos, with 95% intervals")
    rows = [
        [
            "k",
            "selector",
            "teacher score",
            "gain over uniform",
            "gap closed",
            "Spearman",
            "recall@k",
            "NDCG@k",
        ]
    ]
    for row in result.rows:
        figures = (
            (row.gain, "+.4f"),
            (row.gap_closed, ".0%"),
            (row.spearman, ".2f"),
            (row.recall, ".2f"),
            (row.ndcg, ".2f"),
        )
        score = f"{row.teacher_score.value:.4f}" if row.teacher_score else "-"
        rows.append(
            [
                str(row.k),
                row.selector,
                score,
                *(f.text(style) if f else "-" for f, style in figures),
            ]
        )
    print_table(rows, right=(0,))
