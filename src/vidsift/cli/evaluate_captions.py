"""`vidsift evaluate captions`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.caption import MODEL_HELP, captioner_options, take_captioner
from vidsift.cli.clips import claim_results, hand_over, open_passes, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.terminal import print_table, printable, tell
from vidsift.cli.trial import Trial, trial_options

if TYPE_CHECKING:
    from vidsift.captions.captioner import Captioner
    from vidsift.evaluation.captions import CaptionEvaluation
    from vidsift.evaluation.passes import Passes

_RESULTS, _PLOT, _EXAMPLES = "captions.json", "captions.png", "examples.png"
_TIMED_CLIPS = 8


@click.command()
@click.option("--model", "models", multiple=True, metavar="NAME,...", help=MODEL_HELP)
@captioner_options
@click.option("--oracle/--no-oracle", "with_oracle", default=True, help="It needs the teacher.")
@click.option(
    "--examples", type=click.IntRange(1, 24), default=4, metavar="N", help="Clips in the figure."
)
@trial_options(budgets="1,2")
def captions(
    models: tuple[str, ...],
    examples: int,
    output: Path | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Score the captions that a model writes from the selectors' picks.

    Captions are cached, so the same command again resumes.
    """
    engine, loading = take_engine(asked), take_captioner(asked)
    trial = Trial(**asked)

    from vidsift.captions.captioner import Captioner
    from vidsift.evaluation.captions import FORMAT, FORMAT_VERSION

    settings = trial.settings
    names: list[Any] = options.split_commas(models) or [None]
    captioners = [Captioner(name, device=trial.device, **loading) for name in names]
    settings |= {"captioners": [captioner.settings for captioner in captioners]}
    with (
        claim_results(
            output, "evaluate captions", settings, (_RESULTS, _PLOT, _EXAMPLES), overwrite
        ),
        open_passes(cache, engine) as passes,
    ):
        result = _evaluate(trial, captioners, passes)
        tell_left_out(
            [problem for problem in result.problems if problem not in trial.clips.problems]
        )
        for note in result.notes:
            tell(f"note: {note}")
        record = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "settings": settings,
        } | result.to_dict()

        def pictures() -> dict[str, bytes]:
            from vidsift.evaluation.caption_plots import draw_examples, plot_gains

            return {
                _PLOT: plot_gains(result),
                _EXAMPLES: draw_examples(result, examples, passes.cache),
            }

        hand_over(record, as_json, lambda: _print(result), output and output / _RESULTS, pictures)


def _evaluate(trial: Trial, captioners: list[Captioner], passes: Passes) -> CaptionEvaluation:
    from vidsift.evaluation.captioning import Captioning
    from vidsift.evaluation.captions import score_captions
    from vidsift.evaluation.frames import UNIFORM
    from vidsift.frames.picking import spread
    from vidsift.frames.selector import Selector

    selectors = [Selector(UNIFORM), *(each for each in trial.selectors if each.name != UNIFORM)]
    teacher = trial.load_teacher(passes.cache) if trial.with_oracle else None
    captioned, problems = {}, []
    while captioners:  # each model leaves the memory before the next is loaded
        name = captioners[0].name
        work = Captioning(
            captioners.pop(0),
            selectors,
            trial.ks,
            teacher,
            passes.cache,
            trial.slots,
            trial.candidates,
            spread(trial.clips.clips, _TIMED_CLIPS),
        )
        captioned[name], left_out = passes.over(trial.clips, work, f"captioning with {name}")
        problems += left_out
    return score_captions(captioned, problems, trial.seed)


def _print(result: CaptionEvaluation) -> None:
    from vidsift.captions.metrics import NAMES

    click.echo(f"{result.clips} clips of {result.videos} videos, with 95% intervals")
    others = [name for name in result.rows[0].scores if name != "cider"]
    for model in result.captioned:
        click.echo(printable(model))
        rows = [
            ["k", "selector", "CIDEr", "over uniform", *map(NAMES.__getitem__, others), "selection"]
        ]
        for row in (row for row in result.rows if row.model == model):
            cider = row.scores["cider"].text(".1f"), row.gains["cider"].text("+.1f")
            share = "-" if row.selection_share is None else f"{row.selection_share:.1%}"
            scores = (row.scores[name].text(".1f") for name in others)
            rows.append([str(row.k), row.selector, *cider, *scores, share])
        print_table(rows, right=(0,))
    click.echo("selection: its time as a share of the captioning's")
