"""Work that may take longer than a client waits.

A call starts a job, or joins the one that an equal call started. If the job is not done in time,
the call answers with what there is so far, and the job goes on. Each tool has a thread that does
its jobs in turn, so many calls take no more memory than one, and a search holds up no other tool.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress

import anyio

from vidsift.errors import UsageError, VidsiftError, first_line
from vidsift.integrations.mcp.reply import Encoded, Reply, fitted
from vidsift.logs import log_cause, publishable

WAIT_SECONDS = 35.0  # The protocol's TypeScript client gives up after 60 s.
MAX_QUEUED = 64
_EARLY_REPLY_SECONDS = 10.0
_GIVE_WAY_SECONDS = 90.0  # A job that nobody has asked about for so long stops for a queued one.
_KEPT_SECONDS, _KEPT_JOBS = 600.0, 16  # for finished jobs that nobody has collected
_POLL_SECONDS = 0.02


class _Stopped(BaseException):
    """No `except Exception` on the way up may take it for a video's failure."""


class Job:
    """Its work says what it is `doing`, reports `progress`, and may set a reply `so_far`."""

    def __init__(self, work: Callable[[Job], Reply], queue: deque[Job]) -> None:
        self.doing = "waiting for an earlier call of this tool"
        self.so_far: Callable[[], Reply] = list
        self.outcome: Encoded | VidsiftError | None = None
        self.is_stopped = False
        self.callers, self.asked_at = 0, time.monotonic()
        self.steps = 0  # counts every report of progress
        self._work, self._queue, self._share = work, queue, 0.0
        self._may_be_downloading = False
        self._last_told: list[str] = []

    def begin(self, doing: str, *, needs_model: bool = False) -> None:
        self.doing = doing
        self._may_be_downloading = needs_model
        self.progress(0, 1)

    def progress(self, done: int, total: int) -> None:
        """Any thread may call it. It raises once the job should stop."""
        is_forgotten = not self.callers and time.monotonic() - self.asked_at > _GIVE_WAY_SECONDS
        if is_forgotten and any(job.asked_at > self.asked_at for job in self._queue.copy()):
            self.is_stopped = True
        if self.is_stopped:
            raise _Stopped
        self._share, self.steps = done / max(1, total), self.steps + 1
        self._may_be_downloading &= not done

    @property
    def status(self) -> str:
        if self._may_be_downloading:
            return f"{self.doing}; a first use also downloads a model"
        return self.doing + (f", {self._share:.0%}" if 0 < self._share < 1 else "")

    def run(self) -> None:
        try:
            self.begin("working")
            self.outcome = fitted(self._work(self))
        except _Stopped:
            pass
        except Exception as error:
            log_cause(error, "a tool call")
            is_ours = isinstance(error, VidsiftError)
            cause = str(error) if is_ours else f"unexpected {first_line(error)}"
            self.outcome = VidsiftError(publishable(cause))
        self.so_far = list  # It may hold pictures.

    def early_reply(self) -> Encoded:
        found: Reply = []
        with suppress(VidsiftError):  # The job itself will meet that error, and report it.
            found = self.so_far()
        told = [part for part in found if isinstance(part, str)]
        if told and told == self._last_told:  # It would only fill the agent's context.
            return [self.unfinished("There is nothing new since the last reply. ")]
        self._last_told = told
        return fitted([self.unfinished("Below is what there is so far. " * bool(found)), *found])

    def unfinished(self, remark: str = "") -> str:
        return (
            f"NOT FINISHED ({self.status}). {remark}"
            "The work goes on: repeat this call with the same arguments to get the whole answer."
        )


class JobQueue:
    """The jobs of one tool. Only the server's event loop may use it."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Job] = {}
        self._queue: deque[Job] = deque()
        self._queued = threading.Semaphore(0)
        self.is_busy = False
        # One lasting thread reuses its memory, where a thread a job would each keep their own.
        threading.Thread(target=self._work, name="vidsift-mcp", daemon=True).start()

    async def answer(
        self, key: Hashable, work: Callable[[Job], Reply], report: Callable[[Job], Awaitable[None]]
    ) -> Encoded:
        """Return the job's reply, or an early one. Cancelling its last caller stops the job."""
        job = self._job_for(key, work)
        job.callers += 1
        try:
            with anyio.move_on_after(WAIT_SECONDS):
                while job.outcome is None and not job.is_stopped:
                    await report(job)
                    await anyio.sleep(_POLL_SECONDS)
            early: Encoded = [job.unfinished()]
            if job.outcome is None:
                with anyio.move_on_after(_EARLY_REPLY_SECONDS):
                    early = await anyio.to_thread.run_sync(job.early_reply, abandon_on_cancel=True)
        except anyio.get_cancelled_exc_class():
            job.is_stopped |= job.callers == 1
            raise
        finally:
            job.callers, job.asked_at = job.callers - 1, time.monotonic()
        if job.outcome is None:
            return early
        if self._jobs.get(key) is job:
            del self._jobs[key]
        if isinstance(job.outcome, VidsiftError):
            raise job.outcome
        return job.outcome

    def _job_for(self, key: Hashable, work: Callable[[Job], Reply]) -> Job:
        finished = [job for job in self._jobs.values() if job.outcome is not None]
        oldest = time.monotonic() - _KEPT_SECONDS
        kept = [job for job in finished[-_KEPT_JOBS:] if job.asked_at > oldest]
        self._jobs = {
            other: job
            for other, job in self._jobs.items()
            if not job.is_stopped and (job in kept or job not in finished)
        }
        if key not in self._jobs:
            if len(self._queue) >= MAX_QUEUED:
                raise UsageError(f"{MAX_QUEUED} calls of this tool are waiting: try again later")
            self._jobs[key] = Job(work, self._queue)
            self._queue.append(self._jobs[key])
            self._queued.release()
        return self._jobs[key]

    def _work(self) -> None:
        while self._queued.acquire():
            self.is_busy = True
            self._queue.popleft().run()
            self.is_busy = False
