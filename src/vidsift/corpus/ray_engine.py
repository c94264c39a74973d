"""Run a task on Ray Data. Ray moves only the items' names; errors and attempts are ours.

Each Ray actor keeps one of our workers, so a video that hangs or crashes never reaches Ray. Actors
hand each outcome to a ledger at once, which lets no item finish twice when Ray repeats a block.
"""

from __future__ import annotations

import math
import os
import pickle
import threading
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import ray
import ray.data
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from vidsift.corpus.capacity import cores_each, gpu_places
from vidsift.corpus.engine_settings import EngineSettings
from vidsift.corpus.ray_session import connected
from vidsift.corpus.task import Task
from vidsift.corpus.worker import Worker, WorkerConfig
from vidsift.errors import UsageError, VideoError, VidsiftError, first_line
from vidsift.logs import relog

_ITEMS_PER_BLOCK, _ITEMS_PER_JOB = 8, 50_000
_POLL_SECONDS = 0.2
_MAX_FAILED_STARTS = 8  # for each actor, as Ray Data would restart one for ever
_MAX_JOBS_WITHOUT_RESULT = 2
_FORWARDED = (
    *("AWS_", "AZURE_", "FSSPEC_", "HF_"),
    *("OPENAI_API_KEY", "OPENAI_BASE_URL", "VIDSIFT_API_KEY", "VIDSIFT_DTYPE"),
)


class _Ledger:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._attempts: Counter[int] = Counter()
        self._finished: set[int] = set()
        self._unreported: list[tuple[int, Any]] = []
        self._logged: list[tuple[int, str]] = []
        self._starts = 0  # of actors, since an item last began

    def config(self) -> WorkerConfig:
        self._starts += 1
        return self._config

    def begin(self, number: int) -> bool:
        """Tell whether the item is to be run."""
        if self._attempts[number] >= self._config.attempts:
            cause = f"its Ray worker died{self._config.attempts_note}"
            self.finish(number, VideoError(cause, "crashed"))
        if number in self._finished:
            return False
        self._attempts[number] += 1
        self._starts = 0
        return True

    def finish(self, number: int, outcome: object) -> None:
        del self._attempts[number]
        if number not in self._finished:
            self._finished.add(number)
            self._unreported.append((number, outcome))

    def log(self, level: int, message: str) -> None:
        self._logged.append((level, message))

    def take(self) -> tuple[list[tuple[int, Any]], list[tuple[int, str]], int]:
        outcomes, logged, self._unreported, self._logged = self._unreported, self._logged, [], []
        return outcomes, logged, self._starts


class _Actor:
    def __init__(self, ledger: Any) -> None:
        self._ledger = ledger
        self._worker = Worker(ray.get(ledger.config.remote()), ledger.log.remote)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        for number, item in zip(batch["number"].tolist(), batch["item"], strict=True):
            if ray.get(self._ledger.begin.remote(number)):
                outcome = self._worker.run(pickle.loads(bytes.fromhex(item)))
                ray.get(self._ledger.finish.remote(number, outcome))
        return {"number": batch["number"]}


def run_on_ray(
    engine: EngineSettings, task: Task[Any, Any], items: Sequence[Any]
) -> Generator[tuple[int, Any]]:
    with connected(engine.address):
        count, cores = _actors_and_cores(engine, task, len(items))
        forwarded = {name: v for name, v in os.environ.items() if name.startswith(_FORWARDED)}
        config = replace(
            engine.worker_config(task, count, max(1, int(cores))), environment=forwarded
        )
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        ledger = ray.remote(_Ledger).options(num_cpus=0, scheduling_strategy=here).remote(config)
        left, without_result = dict(enumerate(items)), 0
        while left:
            before = len(left)
            job = _Job(left, ledger, count, {"num_cpus": cores, "num_gpus": engine.gpus})
            is_running = True
            while is_running and left:
                is_running = not job.ended.wait(_POLL_SECONDS)
                outcomes, logged, starts = ray.get(ledger.take.remote())
                for level, message in logged:
                    relog(level, message)
                for number, outcome in outcomes:
                    del left[number]
                    yield number, outcome
                if starts > _MAX_FAILED_STARTS * count:
                    raise VidsiftError("Ray's workers keep dying as they start", "engine")
            job.ended.wait(10)
            without_result = without_result + 1 if len(left) == before else 0
            if without_result == _MAX_JOBS_WITHOUT_RESULT:
                raise VidsiftError(
                    f"Ray cannot run the task: {job.failure}", "engine"
                ) from job.error


class _Job:
    """One Ray Data job over some of the items, run in the background."""

    def __init__(
        self, left: dict[int, Any], ledger: Any, actors: int, resources: dict[str, float]
    ) -> None:
        self.ended, self.failure = threading.Event(), "no item finished"
        self.error: BaseException | None = None
        rows = [
            {"number": number, "item": pickle.dumps(item).hex()}
            for (number, item), _ in zip(left.items(), range(_ITEMS_PER_JOB), strict=False)
        ]
        blocks = max(math.ceil(len(rows) / _ITEMS_PER_BLOCK), min(len(rows), 4 * actors))
        size = min(actors, blocks)
        self._dataset = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
            _Actor,
            batch_size=None,
            fn_constructor_args=(ledger,),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, max_size=size, initial_size=size, max_tasks_in_flight_per_actor=2
            ),
            **resources,
        )
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            for _ in self._dataset.iter_internal_ref_bundles():
                pass
        except BaseException as error:
            self.failure = first_line(error.__cause__ or error)
            self.error = error
        finally:
            self.ended.set()


def _actors_and_cores(
    engine: EngineSettings, task: Task[Any, Any], items: int
) -> tuple[int, float]:
    """Return the number of actors, and the cores of each."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    nodes = [node for node in nodes if node.get("CPU", 0) >= 1]
    if not nodes:
        raise UsageError("the Ray cluster has no CPU to run on")
    cores = [node["CPU"] for node in nodes]
    if engine.gpus:
        places = gpu_places(nodes, engine.gpus)
        count = min(items, sum(places), engine.workers or items)
    else:
        count = engine.worker_count(task, items, int(sum(cores)))
        places = [count] * len(nodes)
    return count, cores_each(cores, places, count)
