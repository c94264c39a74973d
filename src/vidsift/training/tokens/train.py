"""Train a token scorer for one backbone, and write the folder that `--scorer` takes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch

from vidsift import __version__
from vidsift.corpus.claim import Claim
from vidsift.datasets.records import Dataset, Problem, count_problems
from vidsift.errors import UsageError
from vidsift.evaluation.passes import Passes
from vidsift.spacing import spread
from vidsift.system import json_bytes, whole_number
from vidsift.tokens.aids import MEASURED_KEEP, Aids
from vidsift.tokens.manifest import FORMAT_VERSION, describe_backbone
from vidsift.tokens.names import ORACLES
from vidsift.tokens.pruner import Pruner
from vidsift.tokens.scorers.learned import FORMAT, MANIFEST, WEIGHTS, Learned
from vidsift.training.epochs import CHECKPOINT
from vidsift.training.frames.examples import split_by_video
from vidsift.training.tokens.aids import find_registers, with_stretch
from vidsift.training.tokens.card import token_card
from vidsift.training.tokens.check import RandomComparison, StoredOracle, verdict
from vidsift.training.tokens.class_oracle import ClassOracle
from vidsift.training.tokens.descent import ScorerTraining
from vidsift.training.tokens.examples import Features, Source, TokenExample
from vidsift.training.tokens.recipe import BEST_ORACLE, TokenRecipe

_CARD = "README.md"
FILES = MANIFEST, WEIGHTS, _CARD, CHECKPOINT


def train_tokens(
    dataset: Dataset,
    folder: Path,
    claim: Claim,
    source: Source,
    recipe: TokenRecipe,
    passes: Passes,
    *,
    data_terms: str | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> tuple[dict[str, Any], list[Problem]]:
    """Return the scorer's manifest, and why any rows were left out. `claim` holds `folder`."""
    whole_number("block", recipe.block, source.backbone.depth - 1, lowest=0)
    examples, problems = passes.over(dataset, source, "oracle maps", needs=None)
    training, validation = split_by_video(examples, recipe.validation, source.seed)

    known = ORACLES[: len(examples[0].maps)]
    if recipe.oracle not in (BEST_ORACLE, *known):
        raise UsageError(f"{source.model} has no {recipe.oracle} oracle: use {' or '.join(known)}")
    registers = _registers(training) if "flow" in known else ()
    tell(f"registers: {', '.join(map(str, registers)) or 'none found'}")

    checked = spread(validation, recipe.check_clips)
    check = RandomComparison(source, checked, recipe.block, registers, passes.report)
    names = known if recipe.oracle == BEST_ORACLE else (recipe.oracle,)
    checks = {name: check.against_random(partial(StoredOracle, name)) for name in names}
    oracle = max(checks, key=lambda name: checks[name]["gain"]["value"])
    for name, figures in checks.items():
        tell(verdict(f"the {name} oracle", figures))
    if checks[oracle]["gain"]["value"] <= 0:
        tell(f"warning: learning from {oracle} all the same: expect no gain, and see --oracle")

    recipe = replace(recipe, oracle=oracle)
    fit = ScorerTraining(Features(source, recipe.block), recipe, source.seed, training, registers)
    history = fit.run(validation, folder / CHECKPOINT, passes.report)
    weights = safetensors.torch.save({k: v.cpu() for k, v in fit.network.state_dict().items()})
    fingerprint = hashlib.sha256(weights).hexdigest()[:16]
    aids = Aids(registers)
    learned = Learned(source.backbone, fit.network.state_dict(), recipe.block, fingerprint, aids)
    checks["selector"] = check.against_random(lambda _: learned)
    if isinstance(source, ClassOracle) and source.backbone.sees_frames_apart and "flow" in known:
        pruner = Pruner(source.backbone, learned)
        pruned = np.concatenate(
            [source.outputs(each, pruner, MEASURED_KEEP) for each in validation]
        )
        seen, whole = (np.concatenate([e.outputs for e in part]) for part in (training, validation))
        aids = with_stretch(aids, seen.mean(axis=0), whole, pruned)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "fingerprint": fingerprint,
        "scorer": {
            "architecture": recipe.scorer,
            "width": len(fit.network.centre),
            "block": recipe.block,
            "parameters": sum(parameter.numel() for parameter in fit.network.parameters()),
            **asdict(aids),
        },
        "training": {
            "vidsift": __version__,
            "dataset": Path(dataset.path).name,
            "data_terms": data_terms,
            "task": source.task,
            "clips": {
                "training": len(training),
                "validation": len(validation),
                "check": len(checked),
            },
            "left_out": count_problems(problems),
            "recipe": recipe.settings | {"frames": source.frames, "seed": source.seed},
            "checks": checks,
            "history": history,
        },
        "backbone": describe_backbone(source.model, source.backbone),
    }
    card = token_card(manifest).encode()
    claim.store({WEIGHTS: weights, _CARD: card, MANIFEST: json_bytes(manifest)})
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return manifest, problems


def _registers(examples: Sequence[TokenExample]) -> tuple[int, ...]:
    flows = (each.values("flow").flatten(1).numpy() for each in examples)
    return find_registers(np.concatenate(list(flows)))
