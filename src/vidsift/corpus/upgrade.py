"""Bring what version 1 of the journal stored up to date."""

from __future__ import annotations

import re
from typing import Any

from vidsift.corpus.done import Record
from vidsift.corpus.keys import absolute_key
from vidsift.corpus.output import record_without_secrets

# Version 1 did not note which failures may pass, but its messages show it.
_PASSING_MESSAGES = {
    "server_error": "",
    "unreachable": "",
    "timeout": "gave no answer",
    "download_failed": r"HTTP (408|429|5\d\d)|^(?!.*(HTTP \d|it does not end))",
}


def upgraded(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry keeps its key, so that its subfolder stays its own.

    It has no relative key until a run finds its video again, which `moves.py` does.
    """
    stored: Record = entry["record"]
    record = record_without_secrets(stored)
    entry = entry | {"record": record}
    if record["source"] != stored["source"]:
        entry["absolute"] = absolute_key(record["source"], record.get("start"), record.get("end"))
    if error := record.get("error"):
        pattern = _PASSING_MESSAGES.get(error["kind"])
        entry["may_pass"] = pattern is not None and bool(re.search(pattern, error["message"]))
        if "absolute" in entry:  # A failure has no subfolder, and its key was made from the secret.
            entry["key"] = entry["absolute"]
        if "absolute" in entry and re.match(r"https?://[^/]*@", stored["source"], re.IGNORECASE):
            # The password was taken for part of the host's name, and the message may quote it.
            record["error"] = error | {"message": "cannot download the video"}
    return entry
