"""`vidsift train tokens`"""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.classification.labels import TEMPLATE
from vidsift.cli import classify, options
from vidsift.cli.captioner_options import prompt_option
from vidsift.cli.clips import clip_options, open_passes, take_clips, tell_left_out
from vidsift.cli.engine import take_engine
from vidsift.cli.help import TRAINING, command, under
from vidsift.cli.terminal import printable, tell
from vidsift.errors import UsageError
from vidsift.models.runtimes import TORCH
from vidsift.tokens.names import ARCHITECTURES, CLEANINGS, ORACLES
from vidsift.tokens.towers import TOWER_FAMILIES
from vidsift.training.tokens.recipe import BEST_ORACLE, TOKEN_PRESETS

if TYPE_CHECKING:
    from vidsift.cache import Cache
    from vidsift.captions.captioner import Captioner
    from vidsift.classification.model_settings import ModelSettings
    from vidsift.datasets.records import Dataset
    from vidsift.training.tokens.examples import Source

_FRAMES = 2  # that a captioner sees, as in `caption`


@command(
    "train tokens clips.csv -o my-scorer", "train tokens clips.csv -o my-scorer --oracle grad-norm"
)
@options.trained_folder
@classify.backbone_options_with("; or a captioner that takes --keep")
@prompt_option
@options.recipe(TOKEN_PRESETS)
@under(
    TRAINING,
    click.option(
        "--oracle",
        type=click.Choice([BEST_ORACLE, *ORACLES]),
        help="best measures each, and takes the best.",
    ),
)
@under(
    TRAINING,
    click.option(
        "--clean", multiple=True, metavar="NAME,...", help=f"Of the oracle: {', '.join(CLEANINGS)}."
    ),
)
@options.network(ARCHITECTURES)
@classify.block_option
@options.descent
@under(
    TRAINING,
    click.option(
        "--check-clips",
        type=click.IntRange(1),
        metavar="N",
        help="Held-out clips for the checks against random.",
    ),
)
@options.data_terms
@clip_options
def tokens(
    output: Path,
    preset: str,
    clean: tuple[str, ...],
    data_terms: str | None,
    cache: Path | None,
    overwrite: bool,
    as_json: bool,
    **asked: Any,
) -> None:
    """Distil a token scorer for a classifier or a captioner.

    Run the same command again to resume.
    """
    cleanings = tuple(options.split_commas(clean))
    if unknown := set(cleanings) - set(CLEANINGS):
        raise UsageError(f"unknown cleaning {min(unknown)!r}: choose {', '.join(CLEANINGS)}")
    engine, prompt, setup = (
        take_engine(asked),
        asked.pop("prompt"),
        classify.take_model_settings(asked, TORCH),
    )
    captioner = _captioner(setup, prompt)
    clips, settings = take_clips(asked)
    changes = {name: value for name, value in asked.items() if value is not None}
    recipe = replace(TOKEN_PRESETS[preset], cleanings=cleanings, **changes)
    seen = {"frames": setup.frames or _FRAMES, "seed": setup.seed}
    model = captioner.settings | seen if captioner else setup.settings
    settings |= {"command": "train tokens"} | model | recipe.settings

    from vidsift.corpus.claim import claim_folder
    from vidsift.training.tokens.check import verdict
    from vidsift.training.tokens.train import FILES, train_tokens

    with (
        claim_folder(output, settings, FILES, overwrite=overwrite) as claim,
        open_passes(cache, engine) as passes,
    ):
        source, usable = _source(clips, setup, captioner, recipe.max_captions, passes.cache)
        manifest, problems = train_tokens(
            usable, output, claim, source, recipe, passes, data_terms=data_terms, tell=tell
        )
    tell_left_out(problems[len(clips.problems) :])
    if as_json:
        click.echo(json.dumps(manifest))
        return
    click.echo(verdict("The scorer", manifest["training"]["checks"]["selector"]))
    command = "caption VIDEO --keep 0.5" if captioner else "classify VIDEO"
    click.echo(printable(f"Use it with: vidsift {command} --model {setup.model} --scorer {output}"))


def _captioner(setup: ModelSettings, prompt: str | None) -> Captioner | None:
    """Return None for a classifier."""
    from vidsift.captions.captioner import Captioner
    from vidsift.classification.model_files import model_type_of

    if model_type_of(setup.model) not in TOWER_FAMILIES:
        if prompt is not None:
            raise UsageError("--prompt needs a captioner as --model")
        return None
    if setup.labels or setup.template != TEMPLATE:
        raise UsageError("a captioner learns from captions: --labels and --template do not apply")
    return Captioner(setup.model, prompt=prompt, device=setup.device, runtime=TORCH)


def _source(
    clips: Dataset,
    setup: ModelSettings,
    captioner: Captioner | None,
    max_captions: int | None,
    cache: Cache,
) -> tuple[Source, Dataset]:
    """Return the model with its oracle, and the clips that it can use."""
    from vidsift.evaluation.tokens.targets import find_targets
    from vidsift.frames.selector import Selector
    from vidsift.training.tokens.caption_oracle import CaptionOracle
    from vidsift.training.tokens.class_oracle import ClassOracle

    if captioner:
        frames = setup.frames or _FRAMES
        return CaptionOracle(captioner, Selector(), frames, max_captions, setup.seed, cache), clips
    targets, clips = find_targets(clips, setup, setup.load(), cache, max_captions, 1)
    return ClassOracle(setup, targets, cache), clips
