"""The command as a process of its own, and servers on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

COMMAND = [sys.executable, "-m", "vidsift"]


@contextmanager
def started(*arguments, command=COMMAND, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def workers_reading(path):
    """Return the ids of vidsift's workers that have this file open."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_worker = b"vidsift.corpus.worker" in (process / "cmdline").read_bytes()
            if is_worker and path in (each.readlink() for each in (process / "fd").iterdir()):
                found.append(int(process.name))
    return found


def results_in(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def kinds(records):
    return [record.get("error", {}).get("kind") for record in records]


@contextmanager
def served(model):
    """Serve a model with transformers' own server, and give its URL."""
    port, serve = free_port(), [sys.executable, "-m", "transformers.cli.transformers", "serve"]
    with started(
        model, "--host", "127.0.0.1", "--port", port, command=serve, stdout=None, stderr=None
    ) as server:
        wait_for(lambda: server.poll() is not None or is_listening(port))
        yield f"http://127.0.0.1:{port}"
