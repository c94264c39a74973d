"""A process that runs a task, so that a decoder that hangs or crashes costs one video."""

from __future__ import annotations

import gc
import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

from vidsift.errors import ModelError, VideoError, VidsiftError, first_line
from vidsift.logs import log, log_cause, relog

_PIPE_ERRORS = (EOFError, OSError, ValueError, pickle.UnpicklingError)  # once a process is dead
# Ctrl-C is for the runner, which then ends its workers.
_OWN_PROCESS_GROUP: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _OWN_PROCESS_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


@dataclass(frozen=True)
class WorkerConfig:
    task: bytes  # pickled
    threads: int
    timeout: float | None
    attempts: int
    folder: str  # where relative paths start
    log_level: int = logging.WARNING
    environment: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def attempts_note(self) -> str:
        return f" ({self.attempts} attempts)" if self.attempts > 1 else ""


class Worker:
    """One thread at a time may call `run`; any may call `close`."""

    def __init__(self, config: WorkerConfig, on_log: Callable[[int, str], object] = relog) -> None:
        self._config, self._on_log = config, on_log
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._starting = threading.Lock()

    def run(self, item: object) -> Any:
        """Return the task's output, or a `VidsiftError`."""
        attempts, tried = self._config.attempts, self._config.attempts_note
        failure: VidsiftError = ModelError("the run was stopped")
        for _ in range(attempts):
            is_ready, timed_out = False, threading.Event()
            try:
                if error := self._start():
                    return error
                is_ready = True
                return self._ask(item, self._config.timeout, timed_out)
            except _PIPE_ERRORS:
                how = self._stop()
            if not is_ready:
                failure = ModelError(f"a worker {how} while loading its models{tried}")
            elif timed_out.is_set():
                limit = f"{self._config.timeout:g} s{tried}"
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
        config = self._config
        inherited = os.environ | config.environment
        shares = thread_limits(config.threads, inherited)
        shares |= {"OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
        search = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with self._starting:
            if self._closed:
                return ModelError("the run was stopped")
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(config.log_level)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=config.folder if os.path.isdir(config.folder) else None,
                env=inherited | shares | search,
                **_OWN_PROCESS_GROUP,
            )
        if error := self._ask(config.task, None, threading.Event()):
            self._stop()
        return error if isinstance(error, VidsiftError) else None

    def _ask(self, message: object, seconds: float | None, timed_out: threading.Event) -> Any:
        process = self._process
        if not (process and process.stdin and process.stdout):
            raise EOFError

        def give_up() -> None:
            timed_out.set()
            process.kill()

        alarm = threading.Timer(seconds or threading.TIMEOUT_MAX, give_up)
        alarm.daemon = True
        alarm.start()
        try:
            _send(message, process.stdin)
            while True:
                is_answer, content = pickle.load(process.stdout)
                if is_answer:
                    return content
                self._on_log(*content)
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


class _RunnerPipe(logging.Handler):
    """The worker's pipe to its runner, which answers and log lines share."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe, self._sending = pipe, threading.Lock()

    def answer(self, content: object) -> None:
        with self._sending:
            _send((True, content), self._pipe)

    def emit(self, record: logging.LogRecord) -> None:
        with self._sending, suppress(OSError):
            _send((False, (record.levelno, self.format(record))), self._pipe)


def _serve(log_level: int) -> None:
    runner, questions = _RunnerPipe(os.fdopen(os.dup(1), "wb")), os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)  # what a library prints must not reach the runner as an answer
    # On Windows, a library that looks at standard input as it loads waits for a pending read.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    log.addHandler(runner)
    log.setLevel(log_level)
    log.propagate = False
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        # The pipe closes when the runner dies, however it dies. Nobody may write on after that.
        with suppress(*_PIPE_ERRORS):
            while True:
                messages.put(pickle.load(questions))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(OSError):  # Windows calls a broken pipe an invalid argument
        try:
            task = _prepared(messages.get())
        except Exception as error:
            log_cause(error, "a worker's start")
            unexpected = ModelError(f"a worker cannot start: {first_line(error)}")
            runner.answer(error if isinstance(error, VidsiftError) else unexpected)
        else:
            runner.answer(None)
            while True:
                runner.answer(task.attempt(messages.get()))
    os._exit(0)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
