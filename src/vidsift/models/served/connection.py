"""Get one reply out of a server: with its key, retries and patience."""

from __future__ import annotations

import logging
import time
import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

from vidsift.errors import AnswerError, ModelError
from vidsift.models.served.api_key import ApiKey
from vidsift.models.served.complaint import Complaint
from vidsift.models.served.request import NoReplyError, Reply, post
from vidsift.models.served.server import Server
from vidsift.web import back_off, new_client

_POLLING_STEP = 4  # a server that is away is asked at this step of the back-off: every 4 to 6 s


class Connection:
    """Threads may share it, and what one learns about the server serves them all."""

    def __init__(self, server: Server, too_large: str) -> None:
        """`too_large` is the advice for a request that the server finds too large."""
        self._server, self._key, self._too_large = server, ApiKey(server.url), too_large
        self._client = new_client(server.timeout)
        weakref.finalize(self, self._client.close)
        if self._key.to_send:
            self._client.headers["Authorization"] = f"Bearer {self._key.to_send}"
        self._was_reached = self._has_worked = self._told_of_waiting = False
        self._away_since: float | None = None

    def post(self, **content: Any) -> str:
        """Return the body of a successful reply. `content` is as httpx takes it."""
        return self.persist(lambda: self.post_once(**content))

    def post_once(self, **content: Any) -> Reply:
        reply = post(self._client, self._server.route_url, self._server.timeout, content)
        self._was_reached = True
        return reply

    def persist(self, attempt: Callable[[], Reply]) -> str:
        """Repeat an attempt through failures that may pass, and return the body of its success."""
        retries, away_since = self._server.retries, None
        failures = Counter[bool]()  # by whether the server was away, which uses up no other retry
        while True:
            try:
                reply = attempt()
            except NoReplyError as error:
                failure, asked = self._silence(error), None
                is_away = error.kind == "unreachable"
            else:
                if reply.status == 200:
                    self._has_worked, self._away_since, self._told_of_waiting = True, None, False
                    return reply.text
                failure, asked = self._passing_failure(reply), reply.retry_after
                # A proxy answers 502 while the server behind it restarts.
                is_away = reply.status == 503 or (reply.status == 502 and self._has_worked)
            failures[is_away] += 1
            if is_away and away_since is None:
                # All requests share one clock, so an outage is waited for once, not once a video.
                away_since = self._away_since = self._away_since or time.monotonic()
            if failures[is_away] <= retries:
                wait = back_off(failures[is_away], asked)
            elif is_away and away_since is not None and retries:
                wait = self._wait_for_return(away_since, asked, failure)
            else:
                wait = None
            if wait is None:
                raise failure
            time.sleep(wait)

    def one_line(self, said: str) -> str:
        return " ".join(self._key.blanked_in(said).split())[:300]

    def _silence(self, error: NoReplyError) -> ModelError:
        """Return the failure, or raise it if nothing has ever listened at the address."""
        name, cause = self._server.name, self.one_line(str(error))
        if error.kind != "unreachable":
            self._was_reached = True
            return AnswerError(f"{name} gave no answer: {cause}", error.kind)
        failure = ModelError(f"cannot reach {name}: {cause}", error.kind)
        if not self._was_reached:
            raise failure
        return failure

    def _passing_failure(self, reply: Reply) -> AnswerError:
        """Return a failure that asking again may mend, and raise any other."""
        complaint = Complaint.read(reply.status, reply.text)
        said, verdict = self.one_line(complaint.message), complaint.verdict(self._too_large)
        cause = f"{self._server.name} answered HTTP {reply.status}"
        cause += (f": {said}" if said else "") + (f" ({verdict.advice})" if verdict.advice else "")
        if verdict.kind == "server_error":
            return AnswerError(cause, verdict.kind)
        raise (ModelError if verdict.stops_the_run else AnswerError)(cause, verdict.kind)

    def _wait_for_return(
        self, away_since: float, asked: float | None, failure: ModelError
    ) -> float | None:
        """Return the seconds until the next try, or None once the server's time is up."""
        patience = self._server.server_wait
        left = away_since + patience - time.monotonic()
        if left <= (asked or 0):
            return None
        if not self._told_of_waiting:
            self._told_of_waiting = True
            logging.getLogger("vidsift").warning(
                f"{failure.message}; waiting up to {patience:g} s for it (--server-wait)"
            )
        return max(asked or 0, min(left, back_off(_POLLING_STEP) or 0))
