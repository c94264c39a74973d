"""With its models on the machine, no job uses the network or leaves an id of the machine behind.

strace also sees native libraries, such as ONNX Runtime's telemetry, and makes each attempt fail.
"""

import os
import shutil
import subprocess
import sys

import pytest
import spoken
from huggingface_hub.constants import HF_HUB_CACHE
from processes import COMMAND, free_port

from vidsift.models import SENTENCE_ENCODER, SIGLIP_BASE, SMOLVLM_SMALL
from vidsift.models.onnx.store import fetch_model
from vidsift.words import WHISPER_BASE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("strace") or os.environ.get("VIDSIFT_TEST_ALL")), reason="needs strace"
    ),
]

JOBS = {
    "select": "VIDEO -k 2",
    "transcribe": "VIDEO",
    "notes": "VIDEO -o talk.pdf",
    "search": "marriage VIDEO",
    "index": "VIDEO -o index",
    "classify": "VIDEO --labels slide,dog --frames 2",
    "caption": f"VIDEO --model {SMOLVLM_SMALL} -k 1 --keep 0.25",
    "ask": f"Who? VIDEO --model {SMOLVLM_SMALL} -k 1",
}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    for name in (SIGLIP_BASE, SMOLVLM_SMALL, WHISPER_BASE, SENTENCE_ENCODER):
        fetch_model(name)
    path = spoken.write_talk(tmp_path_factory.mktemp("offline") / "talk.mp4")
    with path.open("ab") as file:  # An empty box, so that no other test's results are reused.
        file.write(b"\0\0\0\x08free")
    return path


def attempts(folder, *command):
    """Run a command with a home of its own, and return its calls that name an internet address."""
    (home := folder / "home").mkdir()
    # ONNX Runtime keeps quiet in CI by itself, and this process has set its switch.
    left_out = "ORT_", "CI", "GITHUB_", "XDG_", "HF_HUB_OFFLINE"
    env = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    env |= {"HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE, "VIDSIFT_MEANING": "on"}
    strace = ["strace", "-f", "--seccomp-bpf", "-o", folder / "calls"]
    strace += ["-e", "trace=connect,sendto,sendmsg,sendmmsg", "-e", "inject=connect:error=ENETDOWN"]
    done = subprocess.run([*strace, *command], env=env, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [path for path in home.rglob("*") if "onnxruntime" in path.name] == []
    return [line for line in (folder / "calls").read_text().splitlines() if "AF_INET" in line]


def test_an_attempt_would_be_noticed(tmp_path):
    program = f"import socket; socket.socket().connect_ex(('127.0.0.1', {free_port()}))"
    (attempt,) = attempts(tmp_path, sys.executable, "-c", program)
    assert "ENETDOWN" in attempt


@pytest.mark.parametrize("job", JOBS)
def test_a_job_needs_no_network(talk, tmp_path, job):
    arguments = [talk if word == "VIDEO" else word for word in JOBS[job].split()]
    assert attempts(tmp_path, *COMMAND, job, *arguments) == []
