"""What the commands for many videos share: their inputs, their folder and their last line."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidsift.cli import options
from vidsift.cli.engine import engine_options, take_engine
from vidsift.cli.help import (
    MANY,
    OUTPUT,
    Decorator,
    under,
)
from vidsift.cli.resuming import resumed_runtime
from vidsift.cli.terminal import ProgressBar, tell
from vidsift.corpus.engine import Engine
from vidsift.corpus.export import FORMATS as EXPORTS
from vidsift.errors import UsageError
from vidsift.storage import Folder, open_folder

if TYPE_CHECKING:
    from vidsift.corpus.job import Job
    from vidsift.corpus.runner import Result
    from vidsift.corpus.store import Store
    from vidsift.corpus.task import VideoTask

INPUT_HELP = """An INPUT is a video, a folder, a glob, a data set file, a URL, or - for standard
input. With -o, the same command again resumes."""

input_options = under(
    OUTPUT,
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
    click.option("-o", "--output", metavar="DIR", help="Save the results here."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON line a video."),
)

runner_options = options.together(
    options.overwrite,
    under(
        MANY, click.option("--retry-failed", is_flag=True, help="Try the stored failures again.")
    ),
    options.videos,
    options.split,
    engine_options,
)


def format_option(own_formats: Sequence[str], text: str) -> Decorator:
    """`--format`, with a command's own choices beside the tables that every command can save."""
    choice = click.Choice([*own_formats, *EXPORTS], case_sensitive=False)
    return under(OUTPUT, click.option("--format", "formats", multiple=True, type=choice, help=text))


def run_options(own_formats: Sequence[str] = (), own_help: str = "") -> Decorator:
    return options.together(
        format_option(own_formats, f"{own_help}csv and parquet also save the results as a table."),
        runner_options,
        options.seed,
        options.device,
        options.runtime,
    )


@dataclass(frozen=True)
class Batch:
    inputs: tuple[str, ...]
    as_json: bool
    formats: tuple[str, ...]
    overwrite: bool
    retry_failed: bool
    videos: Path | None
    split: str | None
    folder: Folder | None
    engine: Engine
    given: frozenset[str] = frozenset()  # the options that differ from their defaults

    @classmethod
    def take(cls, asked: dict[str, Any]) -> Batch:
        # NumPy's idle threads would spin for 0.1 s on the cores that decode.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        output = asked.pop("output")
        names = "inputs", "as_json", "formats", "overwrite", "retry_failed", "videos", "split"
        folder = None if output is None else open_folder(output)
        batch = cls(
            **options.take(asked, *names),
            folder=folder,
            engine=take_engine(asked),
            given=options.given(),
        )
        for name in set(batch.formats) & set(EXPORTS):
            batch.need_folder(f"--format {name}")
        if batch.retry_failed:
            batch.need_folder("--retry-failed")
        return batch

    def need_folder(self, option: str) -> None:
        if self.folder is None:
            raise UsageError(f"{option} needs -o DIR")

    def runtime(self, asked: str, setting: str = "runtime") -> str:
        return resumed_runtime(asked, self.folder, self.overwrite, self.engine.gpus, setting)

    def format_among(self, choices: Sequence[str]) -> str:
        """Return the last one asked for, or else the first choice."""
        return next((each for each in reversed(self.formats) if each in choices), choices[0])

    def run(
        self,
        task: VideoTask,
        show: Callable[[dict[str, Any]], None],
        opener: Callable[..., AbstractContextManager[Store]] | None = None,
    ) -> int:
        """Return the exit status. `opener` stands in for `open_store`."""
        from vidsift.corpus.job import open_job

        with open_job(
            task,
            self.inputs,
            self.folder,
            videos=self.videos,
            split=self.split,
            exports=[name for name in self.formats if name in EXPORTS],
            overwrite=self.overwrite,
            options=self.given,
            opener=opener,
        ) as job:
            if job.store and job.store.report_has_secrets:
                from vidsift.report.page import write_report

                write_report(job.store.folder)
            name = job.items[0].source if len(job.items) == 1 else "videos"
            with ProgressBar(name, logged=job.is_collection) as bar:
                results = job.results(self.engine, retry_failed=self.retry_failed, progress=bar)
                with closing(results):
                    for result in results:
                        bar.wipe()
                        self._print(result, show)
        _tell_summary(job)
        return int(bool(job.failures))

    def _print(self, result: Result, show: Callable[[dict[str, Any]], None]) -> None:
        from vidsift.corpus.output import missing_window_errors

        record, name = result.record, result.item.source
        is_old = result.state == "stored" and result.item.listed_by is not None
        if "error" in record and result.state != "not_run":
            again = " (stored; --retry-failed tries it again)" if result.state == "stored" else ""
            tell(f"error: {name}: {record['error']['message']}{again}")
        for cause in missing_window_errors(record):
            tell(f"error: {name}: {cause}")
        for warning in () if is_old else record.get("warnings", ()):
            tell(f"warning: {name}: {warning}")
        if self.as_json:
            click.echo(json.dumps(record))
        elif "error" not in record and not is_old:
            show(record)


def _tell_summary(job: Job) -> None:
    from vidsift.corpus.store import RESULTS

    store, new, stored = job.store, job.successes["new"], job.successes["stored"]
    if store and store.has_replaced_nothing:
        tell(f"note: no video succeeded, so {store.folder} keeps its earlier results")
    elif job.is_collection or (store and len(job.items) > 1) or stored:
        causes = ", ".join(f"{count} {kind}" for kind, count in job.failures.most_common())
        failed = f"{job.failures.total()} failed" + (f" ({causes})" if causes else "")
        where = f"; see {store.folder.path(RESULTS)}" if store else ""
        tell(f"{new} done, {stored} skipped, {failed}{where}")
