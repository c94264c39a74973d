"""Where a task runs: in this process, in a pool of workers, or on Ray."""

from __future__ import annotations

import os
import pickle
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from vidsift.corpus.capacity import model_copies
from vidsift.corpus.task import Input, Output, Progress, Task
from vidsift.errors import UsageError, VidsiftError, needs_extra, require_extra
from vidsift.logs import log
from vidsift.system import allowed_cores

if TYPE_CHECKING:
    from vidsift.corpus.worker import Orders

ENGINES = ("local", "ray")
DEFAULT_TIMEOUT = 1800.0
_CORES_A_MODEL = 8  # a large model is held once for this many cores, as memory is scarcer


@dataclass(frozen=True)
class Engine:
    name: str = "local"
    workers: int | None = None
    timeout: float | None = None  # seconds an attempt; 0 for no limit
    attempts: int = 2
    address: str | None = None
    gpus: float = 0  # for each Ray actor

    def __post_init__(self) -> None:
        if self.name != "ray" and (self.address or self.gpus):
            raise UsageError("--address and --gpus need --engine ray")
        if self.name == "ray":
            require_extra("ray", "--engine ray", "ray")

    @property
    def is_default(self) -> bool:
        return self.name == "local" and self.workers is None and self.timeout is None

    def worker_count(self, task: Task[Any, Any], items: int, cores: int) -> int:
        usual = task.concurrency or (cores // _CORES_A_MODEL if task.holds_large_model else cores)
        if self.name == "local" and (memory := task.worker_memory):  # other nodes' is unknown here
            usual = max(usual, model_copies(cores, memory))
        return max(1, min(items, self.workers or usual))

    def orders(self, task: Task[Any, Any], workers: int, threads: int) -> Orders:
        from vidsift.corpus.worker import Orders

        usual = 0 if task.grows_with_length else DEFAULT_TIMEOUT
        timeout = usual if self.timeout is None else self.timeout
        pickled = pickle.dumps(task.shared_by(workers))
        level = log.getEffectiveLevel()
        return Orders(pickled, threads, timeout or None, self.attempts, os.getcwd(), level)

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
            yield from _run_in_pool(self.orders(task, count, max(1, cores // count)), count, items)


def run_here(
    task: Task[Input, Output], items: Sequence[Input], progress: Progress | None = None
) -> Generator[tuple[int, Output | VidsiftError]]:
    for number, item in enumerate(items):
        yield number, task.attempt(item, progress)


def _run_in_pool(orders: Orders, count: int, items: Sequence[Any]) -> Generator[tuple[int, Any]]:
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

    from vidsift.corpus.worker import Worker

    workers = [Worker(orders) for _ in range(count)]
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
