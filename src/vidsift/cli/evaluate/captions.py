"""`vidsift evaluate captions`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.captions.pruning import UNPRUNED, Pruning
from vidsift.cli import options
from vidsift.cli.captioner_options import (
    MODEL_HELP,
    captioner_options,
    take_captioner,
)
from vidsift.cli.clips import claim_results, hand_over, open_passes, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.evaluate.comparison import comparison_options, take_comparison
from vidsift.cli.help import (
    MODEL,
    OUTPUT,
    PICK,
    command,
    under,
)
from vidsift.cli.resuming import resumed_runtime
from vidsift.cli.terminal import print_table, printable, tell
from vidsift.frames.request import MAX_K
from vidsift.models import DEFAULT_CAPTIONER
from vidsift.system import whole_number

if TYPE_CHECKING:
    from vidsift.evaluation.captions.evaluate import CaptionEvaluation

_RESULTS, _PLOT, _EXAMPLES = "captions.json", "captions.png", "examples.png"
_COST_PLOT = "seconds.png"
_TRUTH_STYLES = {"fit": ".3f", "people_invented": ".0%", "label_named": ".0%"}


@command(
    "evaluate captions test.jsonl -k 1,2 -o results",
    "evaluate captions test.jsonl -k 2 --keep 1,0.5",
)
@under(MODEL, click.option("--model", "models", multiple=True, metavar="NAME,...", help=MODEL_HELP))
@captioner_options
@options.runtime
@under(PICK, click.option("--with-oracle/--no-oracle", default=True, help="It needs the teacher."))
@under(
    OUTPUT,
    click.option(
        "--with-fit/--no-fit",
        default=True,
        help="How well the teacher finds a caption to fit its clip.",
    ),
)
@under(
    OUTPUT,
    click.option(
        "--examples",
        type=click.IntRange(1, 24),
        default=4,
        metavar="N",
        help="Clips in the figure.",
    ),
)
@options.keeps("1")
@options.scorers("default,random,evs,resize", "fewer whole frames")
@under(
    PICK,
    click.option(
        "--reference",
        type=int,
        metavar="K",
        help="Compare every row with K uniform, unpruned frames.",
    ),
)
@options.timed(8, fewest=0)
@comparison_options(budgets="1,2")
def captions(
    models: tuple[str, ...],
    examples: int,
    with_fit: bool,
    reference: int | None,
    timed: int,
    runtime: str,
    output: Path | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Score the captions that a model writes from the selectors' picks, whole and pruned.

    Clips with a label are checked for its words, and those labelled `nobody` for invented people.
    Captions are cached, so the same command again resumes.
    """
    engine, loading = take_engine(asked), take_captioner(asked)
    options.need_keep("scorers", "keeps")
    pairs = options.take_shares(asked)
    every = [Pruning(keep, name, asked["seed"]) for keep, name in pairs]
    prunings = [pruning for pruning in every if pruning.drops]
    comparison, settings = take_comparison(asked, "caption" if reference else None)
    has_captions = comparison.has_captions
    if reference is not None:
        whole_number("reference", reference, MAX_K)
    weighs_cost = bool(prunings or reference)

    from vidsift.captions.captioner import Captioner
    from vidsift.captions.local.files import require_prunable
    from vidsift.evaluation.captions.compare import compare_captions
    from vidsift.evaluation.captions.evaluate import FORMAT, FORMAT_VERSION

    settings |= {"fit": comparison.teacher if with_fit else None}
    names: list[Any] = options.split_commas(models) or [None]
    for name in names if prunings and not loading["endpoint"] else ():
        require_prunable(name or DEFAULT_CAPTIONER, prunings[0])  # before any download
    if not loading["endpoint"]:
        runtime = resumed_runtime(runtime, output, overwrite, engine.gpus)
    captioners = [
        Captioner(name, device=comparison.device, runtime=runtime, **loading) for name in names
    ]
    captioners[0].model.check(prunings[0] if prunings else UNPRUNED)
    settings |= {"captioners": [captioner.cache_settings for captioner in captioners]}
    if runtimes := dict.fromkeys(filter(None, (each.model.runtime for each in captioners))):
        settings["runtime"] = ",".join(runtimes)
    if weighs_cost:
        settings |= {"prunings": [each.settings for each in prunings], "reference": reference}
    plots = [_PLOT, *[_COST_PLOT] * (weighs_cost and timed > 0)] * has_captions
    files = _RESULTS, _EXAMPLES, *plots
    with (
        claim_results(output, "evaluate captions", settings, files, overwrite),
        open_passes(cache, engine) as passes,
    ):
        result = compare_captions(
            comparison, captioners, prunings, reference, timed, with_fit, passes
        )
        tell_left_out(
            [problem for problem in result.problems if problem not in comparison.clips.problems]
        )
        for note in result.notes:
            tell(f"note: {note}")
        record = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "settings": settings,
        } | result.to_dict()

        def pictures() -> dict[str, bytes]:
            from vidsift.evaluation.captions.plots import (
                draw_examples,
                plot_cider_against_seconds,
                plot_gains,
            )

            draw = {_PLOT: plot_gains, _COST_PLOT: plot_cider_against_seconds}
            drawn = {name: draw[name](result) for name in plots}
            return drawn | {_EXAMPLES: draw_examples(result, examples, passes.cache)}

        def tables() -> None:
            click.echo(f"{result.clips} clips of {result.videos} videos, with 95% intervals")
            if has_captions:
                _print(result)
            _print_truth(result)
            if weighs_cost and has_captions:
                _print_savings(result, reference)

        hand_over(record, as_json, tables, output and output / _RESULTS, pictures)


def _print(result: CaptionEvaluation) -> None:
    from vidsift.evaluation.captions.metrics import NAMES

    others = [name for name in result.rows[0].scores if name != "cider"]
    for model in result.captioned:
        click.echo(printable(model))
        rows = [
            ["k", "selector", "CIDEr", "over uniform", *map(NAMES.__getitem__, others), "selection"]
        ]
        for row in (row for row in result.rows if row.model == model and not row.scorer):
            cider = row.scores["cider"].text(".1f"), row.gains["cider"].text("+.1f")
            share = "-" if row.selection_share is None else f"{row.selection_share:.1%}"
            scores = (row.scores[name].text(".1f") for name in others)
            rows.append([str(row.k), row.selector, *cider, *scores, share])
        print_table(rows, right=(0,))
    click.echo("selection: its time as a share of the captioning's")


def _print_truth(result: CaptionEvaluation) -> None:
    measures = list(result.rows[0].truth)
    for model in result.captioned if measures else ():
        click.echo(f"\n{printable(model)}: what is there")
        rows = [["k", "selector", "scorer", "tokens", *(n.replace("_", " ") for n in measures)]]
        for row in (row for row in result.rows if row.model == model):
            figures = (row.truth[name].text(_TRUTH_STYLES[name]) for name in measures)
            name = str(row.k), row.selector, row.scorer or "-"
            rows.append([*name, f"{row.token_share:.0%}", *figures])
        print_table(rows, right=(0, 3))


def _print_savings(result: CaptionEvaluation, reference: int | None) -> None:
    for model in result.captioned:
        click.echo(f"\n{printable(model)}: quality against cost")
        beside = [f"over {reference} uniform"] if reference else []
        rows = [["k", "selector", "scorer", "tokens", "seconds", "CIDEr", "of unpruned", *beside]]
        for row in (row for row in result.rows if row.model == model):
            cost = f"{row.token_share:.0%}", f"{row.seconds:.2f}" if row.seconds else "-"
            kept = row.cider_kept.text(".0%") if row.cider_kept else "-"
            gain = [row.over_reference.text("+.1f")] if row.over_reference else []
            name = str(row.k), row.selector, row.scorer or "-"
            rows.append([*name, *cost, row.scores["cider"].text(".1f"), kept, *gain])
        print_table(rows, right=(0, 3, 4))
        if best := result.cheapest_match(model):
            pruned = f" --keep {best.keep:g} --scorer {best.scorer}" if best.scorer else ""
            flags = f"-k {best.k} --selector {best.selector}{pruned}"
            click.echo(
                printable(f"The quickest with the CIDEr of {reference} uniform frames: {flags}")
            )
