"""Compare SigLIP 2 in 8 bits on ONNX Runtime with float32 on PyTorch, clip by clip.

Each runtime prepares the frames and reads the texts itself, and keeps every token. Everything is
cached, so it can be stopped and run again.
"""

import argparse
from pathlib import Path

import numpy as np

from vidsift.cache import Cache
from vidsift.classification.labels import read_labels
from vidsift.classification.model_settings import ModelSettings
from vidsift.corpus.engine import Engine
from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.passes import Passes
from vidsift.evaluation.tokens.evaluate import percent
from vidsift.evaluation.tokens.figures import Grader
from vidsift.evaluation.tokens.runs import FULL, TokenRuns
from vidsift.evaluation.tokens.targets import find_targets
from vidsift.tokens.arrays import cosine


def measure(options: argparse.Namespace, runtime: str, cache: Cache) -> dict:
    labels = read_labels(options.labels) if options.labels else None
    setup = ModelSettings(labels=labels, frames=options.frames, device="cpu", runtime=runtime)
    dataset = read_dataset(options.dataset, None, None)
    targets, dataset = find_targets(dataset, setup, setup.load(), cache, options.rounds)
    work = TokenRuns(setup, targets.first_round(), cache, [FULL])
    outputs, _ = Passes(cache, Engine(), lambda *_: None).over(dataset, work, runtime, needs=None)
    clips = np.stack([each.by_run[FULL] for each in outputs])
    return {
        "origins": [each.origin for each in outputs],
        "clips": clips[:, 0],
        "texts": np.concatenate([head.texts for head in targets.heads]),
        "answers": np.array([head.probabilities(clips).argmax(axis=1) for head in targets.heads]),
        "grades": Grader(outputs, targets).grades(FULL),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="captioned or labelled clips")
    parser.add_argument("--labels")
    parser.add_argument("--frames", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="captions a clip")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    with Cache(options.cache) as cache:
        ours, exact = (measure(options, runtime, cache) for runtime in ("onnx", "torch"))

    bootstrap = Bootstrap(ours["origins"], 0)
    print(f"{len(ours['clips'])} clips in {len(ours['answers'])} rounds, with 95% intervals")
    cosines = cosine(ours["clips"], exact["clips"])
    print(f"Cosine of a clip: {bootstrap.mean(cosines).text('.4f')}, least {cosines.min():.4f}")
    cosines = cosine(ours["texts"], exact["texts"])
    print(f"Cosine of {len(cosines)} texts: {cosines.mean():.4f}, least {cosines.min():.4f}")
    same = percent(ours["answers"] == exact["answers"], bootstrap)
    print(f"The same best answer: {same.text('.1f')}")
    for name in ("top1", "top5"):
        mine, theirs = (getattr(each["grades"], name) for each in (ours, exact))
        both = (percent(each, bootstrap).text(".1f") for each in (mine, theirs))
        change = percent(mine - theirs, bootstrap).text("+.1f")
        print(f"{name}: {' in 8 bits, '.join(both)} in float32, difference {change}")


if __name__ == "__main__":
    main()
