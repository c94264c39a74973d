"""Where a task runs: in this process, in a pool of workers, or on Ray."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from vidsift.corpus.engine_settings import EngineSettings
from vidsift.corpus.task import Input, Output, Task
from vidsift.errors import VidsiftError, needs_extra
from vidsift.progress import Progress
from vidsift.system import allowed_cores

if TYPE_CHECKING:
    from vidsift.corpus.worker import WorkerConfig


class Engine(EngineSettings):
    def run(
        self, task: Task[Input, Output], items: Sequence[Input]
    ) -> Generator[tuple[int, Output | VidsiftError]]:
        """Yield each item's number and outcome once, as they finish."""
        if not items:
            return
        if self.name == "ray":
            # Under `uv run` Ray would upload the working folder, videos included. It reads this
            # when it is imported.
            os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
            with needs_extra("ray", "--engine ray"):
                from vidsift.corpus.ray_engine import run_on_ray

            yield from run_on_ray(self, task, items)
        else:
            cores = allowed_cores()
            count = self.worker_count(task, len(items), cores)
            yield from _run_in_pool(
                self.worker_config(task, count, max(1, cores // count)), count, items
            )


def run_here(
    task: Task[Input, Output], items: Sequence[Input], progress: Progress | None = None
) -> Generator[tuple[int, Output | VidsiftError]]:
    for number, item in enumerate(items):
        yield number, task.attempt(item, progress)


def _run_in_pool(
    config: WorkerConfig, count: int, items: Sequence[Any]
) -> Generator[tuple[int, Any]]:
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

    from vidsift.corpus.worker import Worker

    workers = [Worker(config) for _ in range(count)]
    idle = list(workers)

    def run(number: int) -> tuple[int, Any]:
        worker = idle.pop()
        try:
            return number, worker.run(items[number])
        finally:
            idle.append(worker)

    numbers = iter(range(len(items)))
    running: set[Future[tuple[int, Any]]] = set()
    with ThreadPoolExecutor(count) as threads:
        try:
            while True:
                running |= {
                    threads.submit(run, n) for n in islice(numbers, 2 * count - len(running))
                }
                if not running:
                    return
                # On Windows, Ctrl-C cannot end a wait that has no time limit.
                finished, running = wait(running, 0.5, FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            for worker in workers:
                worker.close()
