"""Which engine runs a task, with how many workers, and under what orders."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vidsift.corpus.capacity import model_copies
from vidsift.corpus.task import Task
from vidsift.errors import UsageError, require_extra
from vidsift.logs import log

if TYPE_CHECKING:
    from vidsift.corpus.worker import Orders

ENGINES = ("local", "ray")
DEFAULT_TIMEOUT = 1800.0
_CORES_A_MODEL = 8  # a large model is held once for this many cores, as memory is scarcer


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
