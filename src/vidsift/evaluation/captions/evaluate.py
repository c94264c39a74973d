"""PEEK's experiment: score the captions that come from each selector's frames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, median
from typing import Any

from vidsift.datasets.records import Problem
from vidsift.errors import DatasetError
from vidsift.evaluation.captions.metrics import (
    WITHOUT_JAVA,
    Metric,
    open_metrics,
    regroup,
    tokenised,
)
from vidsift.evaluation.captions.runs import CaptionedClip, RowCaption, RowSettings
from vidsift.evaluation.captions.truth import judged
from vidsift.evaluation.frames.evaluate import ORACLE, UNIFORM
from vidsift.evaluation.intervals import Bootstrap, Estimate

FORMAT, FORMAT_VERSION = "vidsift-caption-evaluation", 1
_RowName = tuple[str, RowSettings]  # with the model


@dataclass(frozen=True)
class Row:
    model: str
    selector: str
    k: int
    scores: dict[str, Estimate]  # times 100, as papers print them; empty without human captions
    gains: dict[str, Estimate]  # over uniform, paired
    select_seconds: float | None
    caption_seconds: float | None
    selection_share: float | None  # of the time that captioning takes
    keep: float
    scorer: str | None
    token_share: float
    seconds: float | None  # to select and caption, side by side with the other rows
    cider_kept: Estimate | None  # as a share of the same frames' unpruned CIDEr, paired
    over_reference: Estimate | None  # CIDEr, paired
    truth: dict[str, Estimate]  # the measures of truth.py that apply to these clips


@dataclass(frozen=True)
class CaptionEvaluation:
    clips: int
    videos: int
    rows: list[Row]
    notes: list[str]
    problems: list[Problem]
    captioned: dict[str, list[CaptionedClip]]  # by model

    def cheapest_match(self, model: str) -> Row | None:
        """Return the quickest row whose CIDEr is at least the reference's."""
        rows = [
            row
            for row in self.rows
            if row.model == model
            and row.over_reference
            and row.over_reference.value >= 0
            and row.seconds
        ]
        return min(rows, key=lambda row: row.seconds or 0, default=None)

    def to_dict(self) -> dict[str, Any]:
        captions = [
            {
                "model": model,
                "video": each.clip.video,
                "start": each.clip.start,
                "end": each.clip.end,
            }
            | {"captions": list(map(asdict, each.captions))}
            for model, clips in self.captioned.items()
            for each in clips
        ]
        return {
            "clips": self.clips,
            "videos": self.videos,
            "rows": list(map(asdict, self.rows)),
            "notes": self.notes,
            "problems": list(map(asdict, self.problems)),
            "captions": captions,
        }


def score_captions(
    captioned: dict[str, list[CaptionedClip]],
    settings: Sequence[RowSettings],
    problems: Iterable[Problem],
    seed: int = 0,
    reference: int | None = None,
) -> CaptionEvaluation:
    """Score on the clips that every model captioned, so that all rows are paired."""
    common = set.intersection(*({each.clip for each in clips} for clips in captioned.values()))
    if not common:
        raise DatasetError("no clip was captioned by every model")
    captioned = {
        m: [each for each in clips if each.clip in common] for m, clips in captioned.items()
    }
    clips = next(iter(captioned.values()))
    by_row = {
        (model, setting): [each.captions[number] for each in some]
        for model, some in captioned.items()
        for number, setting in enumerate(settings)
    }
    bootstrap = Bootstrap([each.origin for each in clips], seed)
    drawn: dict[_RowName, dict[str, Any]] = {row: {} for row in by_row}
    with_java = True
    if clips[0].clip.captions:
        drawn, with_java = _against_humans(clips, by_row, bootstrap)
    rows = []
    for (model, setting), captions in by_row.items():
        name, k, pruning = setting
        ours, uniform = drawn[model, setting], drawn[model, RowSettings(UNIFORM, k)]
        selecting = _median(each.select_seconds for each in captions)
        timed = by_row[model, RowSettings(UNIFORM, k)] if name == ORACLE else captions
        captioning = _median(each.caption_seconds for each in timed)
        scores = {metric: bootstrap.estimate(values) for metric, values in ours.items()}
        gains = {metric: bootstrap.estimate(ours[metric] - uniform[metric]) for metric in ours}
        share = selecting / captioning if selecting and captioning else None
        cider: Any = ours.get("cider")
        whole = drawn[model, RowSettings(name, k)].get("cider")
        aim = drawn[model, RowSettings(UNIFORM, reference)]["cider"] if reference else None
        has_share = pruning.drops and whole is not None and whole.all()
        rows.append(
            Row(
                *(model, name, k, scores, gains, selecting, captioning, share),
                keep=pruning.keep,
                scorer=captions[0].scorer,
                token_share=fmean(each.token_share for each in captions),
                seconds=_median(each.seconds.get(setting) for each in captioned[model]),
                cider_kept=bootstrap.estimate(cider / whole) if has_share else None,
                over_reference=None if aim is None else bootstrap.estimate(cider - aim),
                truth=_truth(clips, captions, bootstrap),
            )
        )
    videos = len({each.origin for each in clips})
    notes = [] if with_java else [WITHOUT_JAVA]
    return CaptionEvaluation(
        len(clips), videos, rows, notes, list(dict.fromkeys(problems)), captioned
    )


def _against_humans(
    clips: Sequence[CaptionedClip], by_row: dict[_RowName, list[RowCaption]], bootstrap: Bootstrap
) -> tuple[dict[_RowName, dict[str, Any]], bool]:
    """Return each row's figures by metric, for every resample, and whether Java was there."""
    groups: list[Sequence[str]] = [each.clip.captions for each in clips]
    groups += [[each.caption for each in captions] for captions in by_row.values()]
    flat, with_java = tokenised([text for group in groups for text in group])
    groups = list(regroup(flat, groups))
    references, said = groups[: len(clips)], dict(zip(by_row, groups[len(clips) :], strict=True))

    def figures(metric: Metric, texts: Sequence[str]) -> Any:
        return 100 * metric.figures(bootstrap.sums(metric.counts(texts, references)))

    with open_metrics(with_java) as metrics:
        drawn = {row: {n: figures(m, said[row]) for n, m in metrics.items()} for row in by_row}
    return drawn, with_java


def _truth(
    clips: Sequence[CaptionedClip], captions: Sequence[RowCaption], bootstrap: Bootstrap
) -> dict[str, Estimate]:
    pairs = zip(clips, captions, strict=True)
    by_clip = [judged(said.caption, each.clip.label, said.fit) for each, said in pairs]
    means = {name: bootstrap.mean([float(each[name]) for each in by_clip]) for name in by_clip[0]}
    return {name: mean for name, mean in means.items() if mean}


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
