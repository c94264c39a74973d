"""A trained selector's model card."""

from __future__ import annotations

import html
import re
from typing import Any

from vidsift.evaluation.intervals import Estimate
from vidsift.models.runtimes import ONNX


def model_card(manifest: dict[str, Any]) -> str:
    encoder, scorer, training = manifest["encoder"], manifest["scorer"], manifest["training"]
    recipe, size = training["recipe"], encoder["preprocessing"]
    captions = f"up to {recipe['max_captions']}" if recipe["max_captions"] else "all"
    casing = "lower-cased" if recipe["lower_case"] else "as typed"
    precision = " in 8 bits" if training["teacher_runtime"] == ONNX else ""
    frames = (
        "2 frames a second"
        if recipe["candidates"] == "all"
        else f"{recipe['candidates']} evenly spaced frames"
    )
    left_out = ", ".join(f"{count} {kind}" for kind, count in training["left_out"].items())
    figures = "\n".join(
        f"| {name} | {Estimate(**figure).text('.3f') if figure else 'undefined'} |"
        for name, figure in training["metrics"].items()
    )
    return f"""\
---
library_name: vidsift
tags: [video, frame-selection, onnx]
---

# A frame selector for vidsift

It scores a video's frames, without any text, by how well they are likely to match a human
caption of the video. Use it with `vidsift select VIDEO --selector FOLDER`.

| Part | |
|---|---|
| Encoder | {as_text(encoder["name"])}, frozen, at {size["width"]}x{size["height"]}. Licence: {as_text(encoder["licence"])} |
| Scorer | {scorer["architecture"]}, {scorer["parameters"]:,} parameters, fitted with the {recipe["loss"]} loss |
| Teacher | {as_text(recipe["teacher"])}{precision}, on {frames} and {captions} captions a clip, {casing} |
| Training data | {as_text(training["dataset"])}: {training["clips"]} clips of {training["videos"]} videos. Left out: {left_out or "none"} |
| Its credit and terms | {as_text(training["data_terms"] or "not stated")} |

## Validation

Measured on {training["validation"]}.
As the same clips made that choice, the figures lean high. They are no test result.

| Figure | Value [95% interval] |
|---|---|
{figures}

`gap_closed@1` runs from the middle frame (0) to the teacher's best frame (1), in teacher score.

## Limits

It imitates its teacher on footage like its training data, and shares the biases of both.
It knows no question: a frame that answers one may score low. `selector.json` holds every setting.
"""


def as_text(text: str) -> str:
    return re.sub(r"([|\[\]`*\\])", r"\\\1", html.escape(" ".join(text.split()), quote=False))
