"""`vidsift evaluate tokens`"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import classify, options
from vidsift.cli.clips import (
    claim_results,
    clip_options,
    hand_over,
    open_passes,
    results_option,
    take_clips,
    tell_left_out,
)
from vidsift.cli.engine import take_engine
from vidsift.cli.help import command
from vidsift.cli.resuming import resumed_runtime
from vidsift.cli.terminal import print_table, tell
from vidsift.tokens.names import runtime_for

if TYPE_CHECKING:
    from vidsift.evaluation.intervals import Estimate
    from vidsift.evaluation.tokens.evaluate import TokenEvaluation

_RESULTS, _PLOT = "tokens.json", "tokens.png"


@command(
    "evaluate tokens test.csv -o results",
    "evaluate tokens test.csv --keep 0.5 --scorer lite,random",
)
@results_option
@classify.backbone_options
@classify.views_option
@options.keeps("0.5,0.25")
@options.scorers("default,random", "resize and frames")
@classify.block_option
@classify.adaptive_options
@options.timed(3, fewest=1)
@options.runtime
@clip_options
def tokens(
    output: Path | None,
    block: int | None,
    timed: int,
    max_captions: int | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Measure accuracy against cost, by labels or by matching clips to their captions.

    --adaptive applies to the first scorer at the first share. Outputs are cached, so the same
    command again resumes.
    """
    from vidsift.classification.budget import Budget

    adaptive = options.take(asked, "adaptive", "calibration", "confidence")
    engine = take_engine(asked)
    pairs = options.take_shares(asked)
    budgets = [Budget(*pair, block, **({} if n else adaptive)) for n, pair in enumerate(pairs)]
    scorers = [budget.scorer for budget in budgets]
    wanted = runtime_for(scorers, asked.pop("runtime"))
    runtime = resumed_runtime(wanted, output, overwrite, engine.gpus)
    setup = classify.take_model_settings(asked, runtime)
    clips, settings = take_clips(asked)
    settings |= setup.settings | {
        "max_captions": max_captions,
        "budgets": [b.settings for b in budgets],
    }

    from vidsift.evaluation.tokens.evaluate import FORMAT, FORMAT_VERSION, evaluate_tokens

    with claim_results(output, "evaluate tokens", settings, (_RESULTS, _PLOT), overwrite):
        with open_passes(cache, engine) as passes:
            result = evaluate_tokens(
                clips, setup, budgets, passes, max_captions=max_captions, timed=timed
            )
        tell_left_out(result.problems[len(clips.problems) :])
        for note in result.notes:
            tell(f"warning: {note}")
        record = {"format": FORMAT, "version": FORMAT_VERSION, "settings": settings} | asdict(
            result
        )

        def pictures() -> dict[str, bytes]:
            from vidsift.evaluation.tokens.plots import plot_accuracy_against_cost

            return {_PLOT: plot_accuracy_against_cost(result)}

        hand_over(record, as_json, lambda: _print(result), output and output / _RESULTS, pictures)


def _print(result: TokenEvaluation) -> None:
    def text(estimate: Estimate | None, style: str = ".1f") -> str:
        return estimate.text(style) if estimate else "-"

    rounds = f" in {result.rounds} rounds" if result.rounds > 1 else ""
    click.echo(
        f"{result.clips} clips of {result.videos} videos, by {result.task}{rounds}, "
        "with 95% intervals"
    )
    peers = "all", "random", "resize", "frames"
    quality = [["keep", "scorer", "top-1", "top-5", "agreement", "similarity"]]
    paired = [["keep", "scorer", *(f"top-1 over {peer}" for peer in peers)]]
    costs = [["keep", "scorer", "GFLOPs: backbone", "selector", "confidence", "total", "seconds"]]
    for row in result.rows:
        name = [f"{row.keep:g}", row.scorer]
        quality.append([*name, *map(text, (row.top1, row.top5, row.agreement, row.similarity))])
        paired.append([*name, *(text(row.top1_over.get(peer), "+.1f") for peer in peers)])
        costs.append([*name, *(f"{each:.2f}" for each in (*row.gflops.values(), row.seconds))])
    print_table(quality)
    if result.rows[0].top1:
        click.echo()
        print_table(paired[:1] + paired[2:])
    click.echo()
    print_table(costs, right=range(2, 7))
    for each in result.adaptive:
        spearman = "-" if each.class_spearman is None else f"{each.class_spearman:.2f}"
        click.echo(
            f"\nAdaptive: {each.easy_clips:.0%} easy, {each.gflops_saved:.0%} of the GFLOPs saved, "
            f"top-1 {text(each.top1_change, '+.1f')}; class-wise Spearman {spearman}"
        )
