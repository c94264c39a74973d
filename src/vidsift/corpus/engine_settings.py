"""Which engine runs a task, with how many workers, and how each is set up."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vidsift.corpus.capacity import model_copies, workers_that_fit
from vidsift.corpus.task import Task
from vidsift.errors import UsageError, require_extra
from vidsift.logs import log

if TYPE_CHECKING:
    from vidsift.corpus.worker import WorkerConfig

ENGINES = ("local", "ray")
DEFAULT_TIMEOUT = 1800.0
_CORES_PER_LARGE_MODEL = 8  # Memory runs out before cores do, so these share one copy.


@dataclass(frozen=True)
class EngineSettings:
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
        usual = task.concurrency or (
            cores // _CORES_PER_LARGE_MODEL if task.holds_large_model else cores
        )
        if self.name == "local" and (memory := task.worker_memory):  # other nodes' is unknown here
            usual = min(max(usual, model_copies(cores, memory)), workers_that_fit(memory))
        return max(1, min(items, self.workers or usual))

    def worker_config(self, task: Task[Any, Any], workers: int, threads: int) -> WorkerConfig:
        from vidsift.corpus.worker import WorkerConfig

        usual = 0 if task.grows_with_length else DEFAULT_TIMEOUT
        timeout = usual if self.timeout is None else self.timeout
        pickled = pickle.dumps(task.shared_by(workers))
        level = log.getEffectiveLevel()
        return WorkerConfig(pickled, threads, timeout or None, self.attempts, os.getcwd(), level)
