"""A process that runs a task, so that a decoder that hangs or crashes costs one video."""

from __future__ import annotations

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

from vidsift.errors import ModelError, VideoError, VidsiftError, first_line

_ENDED = (EOFError, OSError, ValueError, pickle.UnpicklingError)  # how a dead process reads


@dataclass(frozen=True)
class Orders:
    task: bytes  # pickled
    threads: int
    timeout: float | None
    attempts: int
    folder: str  # where relative paths start
    environment: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def tried(self) -> str:
        return f" ({self.attempts} attempts)" if self.attempts > 1 else ""


class Worker:
    """One thread at a time may call `run`; any may call `close`."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._starting = threading.Lock()

    def run(self, item: object) -> Any:
        """Return the task's output, or a `VidsiftError`."""
        attempts, tried = self._orders.attempts, self._orders.tried
        failure: VidsiftError = ModelError("the run was stopped")
        for _ in range(attempts):
            is_ready, late = False, threading.Event()
            try:
                if error := self._start():
                    return error
                is_ready = True
                return self._ask(item, self._orders.timeout, late)
            except _ENDED:
                how = self._stop()
            if not is_ready:
                failure = ModelError(f"a worker {how} while loading its models{tried}")
            elif late.is_set():
                limit = f"{self._orders.timeout:g} s{tried}"
                failure = VideoError(f"it was not done in {limit}: see --timeout", "timeout")
            else:
                failure = VideoError(f"its worker {how}{tried}", "crashed")
        return failure

    def close(self) -> None:
        with self._starting:
            self._closed = True
        self._stop()

    def _start(self) -> VidsiftError | None:
        if self._process and self._process.poll() is None:
            return None
        self._stop()
        orders = self._orders
        inherited = os.environ | orders.environment
        shares = thread_limits(orders.threads, inherited)
        shares |= {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
        search = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with self._starting:
            if self._closed:
                return ModelError("the run was stopped")
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=orders.folder if os.path.isdir(orders.folder) else None,
                env=inherited | shares | search,
                start_new_session=True,  # Ctrl-C is for the runner, which then ends its workers
            )
        if error := self._ask(orders.task, None, threading.Event()):
            self._stop()
        return error if isinstance(error, VidsiftError) else None

    def _ask(self, message: object, seconds: float | None, late: threading.Event) -> Any:
        process = self._process
        if not (process and process.stdin and process.stdout):
            raise EOFError

        def give_up() -> None:
            late.set()
            process.kill()

        alarm = threading.Timer(seconds or threading.TIMEOUT_MAX, give_up)
        alarm.daemon = True
        alarm.start()
        try:
            _send(message, process.stdin)
            return pickle.load(process.stdout)
        finally:
            alarm.cancel()

    def _stop(self) -> str:
        """Return how the process ended."""
        if not (process := self._process):
            return "ended"
        self._process = None
        process.kill()
        status = process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
        if status < 0:
            return f"died ({signal.strsignal(-status)})"
        return f"ended with status {status}"


def thread_limits(share: int, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that hold a worker to its share of the cores and to the user's limits.

    The tightest limit binds all three, as PyTorch's threads would otherwise follow another.
    """
    names = "VIDSIFT_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"
    # OpenMP also takes a list, whose first number is for the outermost threads.
    settings = [environment.get(name, "").split(",")[0].strip() for name in names]
    limits = [int(text) for text in settings if text.isdecimal() and int(text) > 0]
    return dict.fromkeys(names, str(min([share, *limits])))


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _prepared(pickled: bytes) -> Any:
    gc.disable()  # imports make many objects and no garbage
    task = pickle.loads(pickled)
    task.prepare()
    gc.freeze()
    gc.enable()
    return task


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not reach the runner as an answer
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        # The pipe closes when the runner dies, however it dies. Nobody may write on after that.
        with suppress(*_ENDED):
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        try:
            task = _prepared(messages.get())
        except Exception as error:
            unexpected = ModelError(f"a worker cannot start: {first_line(error)}")
            _send(error if isinstance(error, VidsiftError) else unexpected, answers)
        else:
            _send(None, answers)
            while True:
                _send(task.attempt(messages.get()), answers)
    os._exit(0)


if __name__ == "__main__":
    _serve()
