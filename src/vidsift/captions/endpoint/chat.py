"""Ask for a chat completion, with the fields that this server turns out to take."""

from __future__ import annotations

import json
import re
from typing import Any

from vidsift.captions.endpoint.completion import Completion
from vidsift.captions.endpoint.settings import Endpoint
from vidsift.errors import AnswerError
from vidsift.models.served.complaint import Complaint, Verdict
from vidsift.models.served.connection import Connection
from vidsift.models.served.request import Reply

_UNSUPPORTED_CODES = {"unsupported_parameter", "extra_forbidden"}  # OpenAI, pydantic
_UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|unknown|instead", re.I)


class Chat:
    """Threads may share it, and what one learns about the server serves them all."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._connection = Connection(endpoint.server, too_large="lower -k or --max-side")
        self._field_names = ["max_tokens", "temperature"]  # until the server refuses one

    def complete(self, request: dict[str, Any], max_tokens: int) -> Completion:
        body = self._connection.persist(lambda: self._negotiate(request, max_tokens))
        if completion := Completion.read(body):
            return completion
        said = self._connection.one_line(Complaint.read(200, body).message)
        raise AnswerError(f"{self._endpoint.name} sent no chat completion: {said}")

    def _negotiate(self, request: dict[str, Any], max_tokens: int) -> Reply:
        """Post, and post again at once while the server asks for other fields."""
        names = self._field_names
        first = settings = {name: 0 if name == "temperature" else max_tokens for name in names}
        while True:
            reply = self._connection.post_once(
                content=json.dumps(request | settings | self._endpoint.fields),
                headers={"Content-Type": "application/json"},
            )
            if reply.status == 200:
                if settings is not first:  # only a change that helped is kept for other requests
                    self._field_names = list(settings)
                return reply
            if not (others := mended(settings, Complaint.read(reply.status, reply.text))):
                return reply
            settings = others


def mended(settings: dict[str, int], complaint: Complaint) -> dict[str, int] | None:
    """Return the settings without a field that the server does not take, if there is one."""
    if complaint.status not in (400, 422) or complaint.verdict() != Verdict("rejected"):
        return None
    blamed = [name for name in settings if name in (complaint.field or complaint.message)]
    is_unsupported = complaint.codes & _UNSUPPORTED_CODES or _UNSUPPORTED.search(complaint.message)
    settings = dict(settings)
    if "max_tokens" in blamed and is_unsupported:
        settings["max_completion_tokens"] = settings.pop("max_tokens")
    elif "temperature" in blamed:
        del settings["temperature"]
    else:
        return None
    return settings
