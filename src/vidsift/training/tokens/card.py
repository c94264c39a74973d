"""A token scorer's model card."""

from __future__ import annotations

from typing import Any

from vidsift.evaluation.intervals import Estimate
from vidsift.training.frames.card import as_text

_TARGETS = {
    "labels": "each clip's label",
    "captions": "one of each clip's captions",
    "predictions": "the model's own prediction",
    "captioning": "the likelihood of each clip's captions, or of the model's own where it has none",
}


def token_card(manifest: dict[str, Any]) -> str:
    backbone, scorer, training = manifest["backbone"], manifest["scorer"], manifest["training"]
    recipe, clips = training["recipe"], training["clips"]
    command, evaluation, answer = "classify VIDEO", "tokens", "the right answer"
    if training["task"] == "captioning":
        command, evaluation, answer = "caption VIDEO --keep 0.5", "captions", "a caption's token"
    rows = "\n".join(
        f"| {name} | {Estimate(**f['gain']).text('+.2f')} | {Estimate(**f['top1_gain']).text('+.0f')} |"
        for name, f in training["checks"].items()
    )
    return f"""\
---
library_name: vidsift
tags: [video, token-selection]
---

# A token scorer for vidsift

It scores a clip's tokens before block {scorer["block"]} of one backbone, and refuses any other.
Use it with `vidsift {command} --model MODEL --scorer FOLDER`.

| Part | |
|---|---|
| Backbone | {as_text(backbone["name"])} ({backbone["family"]}), frozen |
| Scorer | {scorer["architecture"]}, {scorer["parameters"]:,} parameters, fitted with binary cross-entropy |
| Oracle | {recipe["oracle"]}, for {_TARGETS[training["task"]]}. Cleanings: {", ".join(recipe["cleanings"]) or "none"} |
| Registers, which always stay | {", ".join(map(str, scorer["registers"])) or "none"} |
| Stretch of the output at half the tokens | {scorer["stretch"]:g} |
| Training data | {as_text(training["dataset"])}: {clips["training"]} clips, {recipe["frames"]} frames each |
| Its credit and terms | {as_text(training["data_terms"] or "not stated")} |

## Validation

With half the tokens, against random dropping, on {clips["check"]} clips of held-out videos, with 95% intervals.
The held-out videos also chose the oracle and the epoch, so this is no test result.

| Scorer | Log-probability of {answer} | Points of top-1 |
|---|---|---|
{rows}

## Limits

It imitates its oracle on footage like its training data. Beating random is a low bar:
`vidsift evaluate {evaluation}` compares it with a smaller picture and with fewer frames.
"""
