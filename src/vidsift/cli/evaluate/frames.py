"""`vidsift evaluate frames`"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli.clips import claim_results, hand_over, open_passes, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.evaluate.comparison import comparison_options, take_comparison
from vidsift.cli.help import (
    command,
)
from vidsift.cli.terminal import print_table

if TYPE_CHECKING:
    from vidsift.evaluation.frames.evaluate import Evaluation

_RESULTS, _PLOT = "frames.json", "frames.png"


@command(
    "evaluate frames test.jsonl --selector default,my-selector",
    "evaluate frames test.jsonl -k 8 --pick cover --grid 64",
)
@comparison_options(budgets="1,2,4,8")
def frames(
    output: Path | None, cache: Path | None, overwrite: bool, as_json: bool, **asked: Any
) -> None:
    """Score the selectors' picks with the teacher, one by one and as a set."""
    engine = take_engine(asked)
    comparison, settings = take_comparison(asked, "caption")

    from vidsift.evaluation.frames.evaluate import FORMAT, FORMAT_VERSION, evaluate_frames

    clips = comparison.clips
    with claim_results(output, "evaluate frames", settings, (_RESULTS, _PLOT), overwrite):
        with open_passes(cache, engine) as passes:
            result = evaluate_frames(
                clips,
                comparison.selectors,
                comparison.ks,
                comparison.load_teacher(passes.cache),
                passes.cache,
                grid=comparison.slots,
                candidates=comparison.candidates,
                pick=comparison.pick,
                seed=comparison.seed,
                report=passes.report,
                engine=engine,
            )
        tell_left_out(result.problems[len(clips.problems) :])
        record = {"format": FORMAT, "version": FORMAT_VERSION, "settings": settings} | asdict(
            result
        )

        def pictures() -> dict[str, bytes]:
            from vidsift.evaluation.frames.plots import plot_gap_closed

            return {_PLOT: plot_gap_closed(result)}

        hand_over(record, as_json, lambda: _print(result), output and output / _RESULTS, pictures)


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
    click.echo("\nAs sets. Here the oracle picks for coverage.")
    rows = [["k", "selector", "coverage", "gap closed", "scenes found", "repeats"]]
    for each in result.sets:
        shares = each.coverage_gap_closed, each.scenes_found, each.repeats
        coverage = each.coverage.text(".3f") if each.coverage else "-"
        texts = (share.text(".0%") if share else "-" for share in shares)
        rows.append([str(each.k), each.selector, coverage, *texts])
    print_table(rows, right=(0,))
