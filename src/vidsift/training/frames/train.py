"""Train a frame selector from captioned clips, and write the folder that `--selector` takes."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch

from vidsift import __version__
from vidsift.cache import Cache
from vidsift.corpus.claim import Claim, claim_folder
from vidsift.corpus.engine import Engine
from vidsift.datasets.records import Dataset, Problem, count_problems
from vidsift.evaluation.passes import Passes, Report
from vidsift.evaluation.teacher import Teacher
from vidsift.models.selector_folder import ENCODER, FORMAT, FORMAT_VERSION, MANIFEST, SCORER
from vidsift.system import json_bytes
from vidsift.training.epochs import CHECKPOINT
from vidsift.training.export import to_onnx
from vidsift.training.frames.card import model_card
from vidsift.training.frames.descent import fit_by_descent
from vidsift.training.frames.encoders import FrozenEncoder, load_encoder
from vidsift.training.frames.examples import Example, make_examples
from vidsift.training.frames.recipe import Recipe
from vidsift.training.frames.ridge import fit_ridge
from vidsift.training.frames.validation import Fit

_WEIGHTS, _CARD = "scorer.safetensors", "README.md"


def train_frames(
    dataset: Dataset,
    folder: Path,
    recipe: Recipe,
    cache: Cache,
    *,
    data_terms: str | None = None,
    device: str = "auto",
    runtime: str = "auto",
    overwrite: bool = False,
    report: Report = lambda *_: None,
    engine: Engine | None = None,
) -> tuple[dict[str, Any], list[Problem]]:
    """Return the selector's manifest, and why any rows were left out."""
    settings = {"command": "train frames", "dataset": Path(dataset.path).name} | asdict(recipe)
    files = MANIFEST, ENCODER, SCORER, _WEIGHTS, _CARD, CHECKPOINT
    settings["rows"] = dataset.digest
    with claim_folder(folder, settings, files, overwrite=overwrite) as claim:
        passes = Passes(cache, engine or Engine(), report)
        trained = _train(dataset, folder, claim, recipe, passes, data_terms, device, runtime)
        (folder / CHECKPOINT).unlink(missing_ok=True)
    return trained


def _train(
    dataset: Dataset,
    folder: Path,
    claim: Claim,
    recipe: Recipe,
    passes: Passes,
    data_terms: str | None,
    device: str,
    runtime: str,
) -> tuple[dict[str, Any], list[Problem]]:
    cache, report = passes.cache, passes.report
    teacher = Teacher(
        recipe.teacher,
        cache,
        lower_case=recipe.lower_case,
        max_captions=recipe.max_captions,
        device=device,
        runtime=runtime,
    )
    encoder = load_encoder(recipe, device)
    examples, problems = make_examples(dataset, recipe.candidates, teacher, encoder, passes)
    if recipe.loss == "ridge":
        fit = fit_ridge(examples, recipe.seed, report)
    else:
        fit = fit_by_descent(examples, recipe, folder / CHECKPOINT, device, report)
    training = {
        "vidsift": __version__,
        "dataset": Path(dataset.path).name,
        "data_terms": data_terms,
        "clips": len(examples),
        "videos": len({example.video for example in examples}),
        "left_out": count_problems(problems),
        "recipe": asdict(recipe),
        "teacher_runtime": teacher.runtime,
        "validation": fit.method,
        "metrics": {name: figure and asdict(figure) for name, figure in fit.metrics.items()},
        "history": fit.history,
    }
    return _write(claim, encoder, fit, examples[0], training), problems


def _write(
    claim: Claim, encoder: FrozenEncoder, fit: Fit, example: Example, training: dict[str, Any]
) -> dict[str, Any]:
    scorer, embeddings = fit.scorer, example.embeddings()
    checks = [np.resize(embeddings, (1, length, embeddings.shape[1])) for length in (9, 1, 40)]
    exported = to_onnx(scorer, checks, any_length=True)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "fingerprint": hashlib.sha256(encoder.onnx + exported).hexdigest()[:16],
        "encoder": {
            "name": encoder.name,
            "licence": encoder.licence,
            "preprocessing": asdict(encoder.preprocessing),
        },
        "scorer": {
            "architecture": training["recipe"]["scorer"],
            "parameters": sum(parameter.numel() for parameter in scorer.parameters()),
            "window": scorer.most_candidates,
            "context_seconds": scorer.context_seconds,
            "sees_blank_frames": scorer.sees_blank_frames,
        },
        "training": training,
    }
    files = {
        ENCODER: encoder.onnx,
        SCORER: exported,
        _WEIGHTS: safetensors.torch.save(scorer.state_dict()),
        _CARD: model_card(manifest).encode(),
        MANIFEST: json_bytes(manifest),
    }
    claim.store(files)
    return manifest
