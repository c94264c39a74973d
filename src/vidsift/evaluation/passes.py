"""A pass over a data set's clips, on the same engines as the commands that take many videos."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar, overload

from vidsift.cache import Cache
from vidsift.corpus.engine import Engine, run_here
from vidsift.corpus.task import Task
from vidsift.datasets.check import video_problem
from vidsift.datasets.records import Clip, Dataset, Problem
from vidsift.errors import AnswerError, DatasetError, VideoError, VidsiftError
from vidsift.evaluation.footage import Footage
from vidsift.progress import Progress

T = TypeVar("T")
Kept = TypeVar("Kept")
Report: TypeAlias = Callable[[int, int, str], None]  # done, total, stage
Needs: TypeAlias = Literal["caption", "label"] | None


@dataclass(frozen=True)
class _ClipTask(Task[Clip, T]):
    work: Callable[[Footage], T]
    cache: Cache

    @property
    def holds_large_model(self) -> bool:
        return True

    def run(self, item: Clip, progress: Progress | None) -> T:
        with Footage(item, self.cache) as footage:
            return self.work(footage)


@dataclass(frozen=True)
class Passes:
    """Without an engine's options a pass runs in this process, which has the models already."""

    cache: Cache
    engine: Engine = field(default_factory=Engine)
    report: Report = lambda *_: None

    @overload
    def over(
        self,
        dataset: Dataset,
        work: Callable[[Footage], T],
        stage: str,
        *,
        needs: Needs = "caption",
    ) -> tuple[list[T], list[Problem]]: ...
    @overload
    def over(
        self,
        dataset: Dataset,
        work: Callable[[Footage], T],
        stage: str,
        keep: Callable[[T], Kept],
        *,
        needs: Needs = "caption",
    ) -> tuple[list[Kept], list[Problem]]: ...
    def over(
        self,
        dataset: Dataset,
        work: Callable[[Footage], Any],
        stage: str,
        keep: Callable[[Any], Any] = lambda result: result,
        *,
        needs: Needs = "caption",
    ) -> tuple[list[Any], list[Problem]]:
        """Return the results in the clips' order, and every reason why a row gave none.

        `work` must pickle. `keep` gets each result in this process, as it arrives.
        """
        clips = [clip for clip in dataset.clips if _has(clip, needs)]
        lacking = (clip for clip in dataset.clips if not _has(clip, needs))
        problems = [Problem(f"no_{needs}", f"{c.video} has no {needs}", c.line) for c in lacking]
        task, results = _ClipTask(work, self.cache), {}
        run = run_here if self.engine.is_default else self.engine.run
        with closing(run(task, clips)) as outcomes:
            for done, (number, outcome) in enumerate(outcomes, 1):
                clip = clips[number]
                if isinstance(outcome, VideoError):
                    problems.append(video_problem(clip, outcome))
                elif isinstance(outcome, AnswerError):
                    problems.append(Problem(outcome.kind, f"{clip.video}: {outcome}", clip.line))
                elif isinstance(outcome, VidsiftError):
                    raise outcome
                else:
                    results[number] = keep(outcome)
                self.report(done, len(clips), stage)
        problems = [*dataset.problems, *sorted(problems, key=lambda p: (p.line or 0, p.message))]
        if not results:
            raise _nothing_usable(dataset, problems)
        return [results[number] for number in sorted(results)], problems


def require(dataset: Dataset, needs: Needs) -> None:
    """Refuse a hopeless data set before any model is fetched."""
    if not dataset.clips:
        raise _nothing_usable(dataset, dataset.problems)
    if not any(_has(clip, needs) for clip in dataset.clips):
        raise DatasetError(f"{dataset.path}: its clips have no {needs}s, which this command needs")


def _has(clip: Clip, needs: Needs) -> bool:
    return needs is None or bool(clip.captions if needs == "caption" else clip.label)


def _nothing_usable(dataset: Dataset, problems: Sequence[Problem]) -> DatasetError:
    cause = f"{len(problems)} left out; the first: {problems[0]}"
    return DatasetError(f"{dataset.path}: no clip can be used ({cause})")
