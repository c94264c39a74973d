"""`vidsift models`"""

from __future__ import annotations

import json

import click

from vidsift.cli import options
from vidsift.cli.help import (
    command,
)
from vidsift.cli.terminal import print_table
from vidsift.frames.scorers import BUILT_IN
from vidsift.models import SHIPPED, SIGLIP_BASE, SMOLVLM_SMALL

_CAPTIONERS = (
    ("caption --model", "download", "licence"),
    (f"{SMOLVLM_SMALL} (default)", "1 GB", "Apache-2.0"),
    ("any other image-text model, or one behind --endpoint", "", "its own"),
)
_BACKBONES = (
    ("classify --model", "download", "licence"),
    (f"{SIGLIP_BASE} (default)", "1.5 GB", "Apache-2.0"),
    ("a VideoMAE or ViViT checkpoint, swin3d_t, swin3d_s, swin3d_b", "", "its own"),
)
_TOKEN_SCORERS = (
    ("--scorer", "keeps"),
    ("default", "caption: best, or resize to keep two; classify: distinct on SigLIP, else motion"),
    ("lite", "the best tokens by an MLP for each default model (shipped, 3.8 MB, Apache-2.0)"),
    ("best", "caption: the selector's best whole frames, repeats last"),
    ("distinct, frames", "whole frames: those that stand for the rest, or evenly spaced ones"),
    ("resize", "all of a smaller picture"),
    ("motion, random", "the tokens that change most, or any"),
    ("evs", "caption: the tokens that change most after the vision tower; it saves little"),
    ("oracle", "classify: the best tokens by the full model's gradient; it saves nothing"),
)


@command("models", "models --json")
@options.as_json
def models(as_json: bool) -> None:
    """List the models, with size and licence. --json lists the frame selectors."""
    rows = [["selector", "size", "weights", "licence", "picks"]]
    for name, entry in BUILT_IN.items():
        shipped_mb = sum((SHIPPED / file).stat().st_size for file in entry.shipped) / 1e6
        size_mb = entry.download_mb or round(shipped_mb, 1)
        weights = "download" if entry.download_mb else "shipped" if entry.shipped else "none"
        if as_json:
            record = {"name": name, "size_mb": size_mb, "weights": weights, "extra": entry.extra}
            click.echo(json.dumps(record | {"licence": entry.licence, "summary": entry.summary}))
        where = f"{weights}, {entry.extra} extra" if entry.extra else weights
        rows.append([name, f"{size_mb:g} MB", where, entry.licence, entry.summary])
    if not as_json:
        print_table(rows, right=(1,))
        for table in (_CAPTIONERS, _BACKBONES, _TOKEN_SCORERS):
            click.echo()
            print_table(table)
