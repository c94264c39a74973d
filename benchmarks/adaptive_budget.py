"""Compare `classify --adaptive` with the fixed budget that costs as much, clip by clip.

That budget is known only once the easy clips are counted, so it runs in a second pass. Everything
is cached, so it can be stopped and run again.
"""

import argparse
from pathlib import Path

from vidsift.cache import Cache
from vidsift.classification.adaptive import load_calibration
from vidsift.classification.labels import read_labels
from vidsift.classification.model_settings import ModelSettings
from vidsift.corpus.engine import Engine
from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.intervals import Bootstrap
from vidsift.evaluation.passes import Passes
from vidsift.evaluation.tokens.evaluate import percent
from vidsift.evaluation.tokens.figures import Grader, adaptive_cost, easy_run, first_run, run_after
from vidsift.evaluation.tokens.runs import Run, TokenRuns
from vidsift.evaluation.tokens.targets import find_targets
from vidsift.tokens.names import DEFAULT

BASE = Run(DEFAULT, 0.5, None)


def compare(options: argparse.Namespace, cache: Cache) -> None:
    labels = read_labels(options.labels) if options.labels else None
    setup = ModelSettings(labels=labels, device="cpu", runtime="onnx")
    dataset = read_dataset(options.dataset, None, None)
    targets, dataset = find_targets(dataset, setup, setup.load(), cache, options.rounds)

    def measure(*runs: Run) -> tuple:
        work = TokenRuns(setup, targets.first_round(), cache, [BASE, *runs])
        outputs, _ = Passes(cache, Engine(), lambda *_: None).over(dataset, work, "", needs=None)
        return work, outputs, Grader(outputs, targets, BASE), work.costs([outputs[0].clip])

    work, outputs, grader, costs = measure(first_run(BASE), run_after(BASE, 0.25))
    first_pass = work.confidence_passes[first_run(BASE)]
    calibration = load_calibration(None, first_pass, BASE.keep)
    assert not calibration.warning, calibration.warning
    is_easy = grader.confidences(first_run(BASE), first_pass) >= calibration.threshold
    easy = grader.grades(easy_run(BASE, calibration.easy_share, first_pass))
    adaptive = easy.where(is_easy, grader.grades(BASE))
    cost = adaptive_cost(costs, BASE, calibration.easy_share, is_easy.mean(), first_pass)
    spent = sum(cost.gflops.values())

    equal = run_after(BASE, round(spent / sum(costs[BASE].gflops.values()), 2))
    _, _, grader, costs = measure(equal, half := run_after(BASE, 0.5))
    bootstrap = Bootstrap([each.origin for each in outputs], 0)
    print(f"{len(outputs)} clips in {len(is_easy)} rounds, {is_easy.mean():.0%} easy")
    print(f"adaptive: {spent:.1f} GFLOPs, top-1 {percent(adaptive.top1, bootstrap).text('.1f')}")
    for run in (BASE, equal, half):
        fixed = grader.grades(run).top1
        print(
            f"keep {run.keep:g}: {sum(costs[run].gflops.values()):.1f} GFLOPs, "
            f"top-1 {percent(fixed, bootstrap).text('.1f')}, "
            f"adaptive over it {percent(adaptive.top1 - fixed, bootstrap).text('+.1f')}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="captioned or labelled clips")
    parser.add_argument("--labels")
    parser.add_argument("--rounds", type=int, default=5, help="captions a clip")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    with Cache(options.cache) as cache:
        compare(options, cache)


if __name__ == "__main__":
    main()
