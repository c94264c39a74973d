"""Get one reply out of a chat server: with its key, its fields, retries and patience."""

from __future__ import annotations

import logging
import time
import weakref
from collections import Counter
from typing import Any

from vidsift.captions.endpoint.api_key import ApiKey
from vidsift.captions.endpoint.complaint import Complaint
from vidsift.captions.endpoint.request import NoReplyError, Reply, post
from vidsift.captions.endpoint.settings import Endpoint
from vidsift.errors import AnswerError, ModelError
from vidsift.web import back_off, new_client

_POLLING_STEP = 4  # a server that is away is asked at this step of the back-off: every 4 to 6 s


class Connection:
    """Threads may share it, and what one learns about the server serves them all."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._key = endpoint, ApiKey(endpoint.url)
        self._client = new_client(endpoint.timeout)
        weakref.finalize(self, self._client.close)
        self._field_names = ["max_tokens", "temperature"]  # until the server refuses one
        self._was_reached = self._has_worked = self._told_of_waiting = False
        self._away_since: float | None = None

    def complete(self, request: dict[str, Any], max_tokens: int) -> str:
        """Return the body of a successful reply."""
        retries, away_since = self._endpoint.retries, None
        failures = Counter[bool]()  # by whether the server was away, which uses up no other retry
        while True:
            try:
                reply = self._negotiate(request, max_tokens)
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

    def _negotiate(self, request: dict[str, Any], max_tokens: int) -> Reply:
        """Post, and post again at once while the server asks for other fields."""
        endpoint, names = self._endpoint, self._field_names
        first = settings = {name: 0 if name == "temperature" else max_tokens for name in names}
        while True:
            key, body = self._key.to_send, request | settings | endpoint.fields
            reply = post(self._client, endpoint.chat_url, body, key, endpoint.timeout)
            self._was_reached = True
            if reply.status == 200:
                if settings is not first:  # only a change that helped is kept for other requests
                    self._field_names = list(settings)
                return reply
            if not (mended := Complaint.read(reply.status, reply.text).mended(settings)):
                return reply
            settings = mended

    def _silence(self, error: NoReplyError) -> ModelError:
        """Return the failure, or raise it if nothing has ever listened at the address."""
        name, cause = self._endpoint.name, self.one_line(str(error))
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
        said, verdict = self.one_line(complaint.message), complaint.verdict
        cause = f"{self._endpoint.name} answered HTTP {reply.status}"
        cause += (f": {said}" if said else "") + (f" ({verdict.advice})" if verdict.advice else "")
        if verdict.kind == "server_error":
            return AnswerError(cause, verdict.kind)
        raise (ModelError if verdict.stops_the_run else AnswerError)(cause, verdict.kind)

    def _wait_for_return(
        self, away_since: float, asked: float | None, failure: ModelError
    ) -> float | None:
        """Return the seconds until the next try, or None once the server's time is up."""
        patience = self._endpoint.server_wait
        left = away_since + patience - time.monotonic()
        if left <= (asked or 0):
            return None
        if not self._told_of_waiting:
            self._told_of_waiting = True
            logging.getLogger("vidsift").warning(
                f"{failure.message}; waiting up to {patience:g} s for it (--server-wait)"
            )
        return max(asked or 0, min(left, back_off(_POLLING_STEP) or 0))
