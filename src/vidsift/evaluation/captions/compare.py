"""Caption every clip with each model, selector and budget, and score the captions."""

from __future__ import annotations

from vidsift.captions.captioner import Captioner
from vidsift.captions.pruning import Pruning
from vidsift.evaluation.captions.evaluate import CaptionEvaluation, score_captions
from vidsift.evaluation.captions.runs import Captioning, rows_to_compare
from vidsift.evaluation.captions.truth import Fit
from vidsift.evaluation.comparison import Comparison
from vidsift.evaluation.frames.evaluate import UNIFORM
from vidsift.evaluation.passes import Passes
from vidsift.frames.selector import Selector
from vidsift.models.runtimes import AUTO, choose_runtime
from vidsift.spacing import spread


def compare_captions(
    comparison: Comparison,
    captioners: list[Captioner],
    prunings: list[Pruning],
    reference: int | None,
    timed: int,
    with_fit: bool,
    passes: Passes,
) -> CaptionEvaluation:
    named = {selector.name: selector for selector in comparison.selectors}
    has_captions = comparison.has_captions
    with_oracle = comparison.with_oracle and has_captions  # It goes by the human captions.
    settings = rows_to_compare(list(named), comparison.ks, prunings, with_oracle, reference)
    teacher, fit = comparison.load_teacher(passes.cache) if with_oracle else None, None
    if with_fit:
        model, device = comparison.teacher, comparison.device
        runtime = choose_runtime(AUTO, model, device, "the teacher")
        fit = Fit(model, runtime, device, comparison.slots, passes.cache)
    captioned, problems = {}, []
    while captioners:  # each model leaves the memory before the next is loaded
        name = captioners[0].name
        work = Captioning(
            captioners.pop(0),
            {UNIFORM: Selector(UNIFORM)} | named,
            settings,
            teacher,
            fit,
            passes.cache,
            comparison.slots,
            comparison.candidates,
            comparison.pick,
            spread(comparison.clips.clips, timed),
            comparison.device,
        )
        captioned[name], left_out = passes.over(
            comparison.clips,
            work,
            f"captioning with {name}",
            needs="caption" if has_captions else None,
        )
        problems += left_out
    return score_captions(captioned, settings, problems, comparison.seed, reference)
