"""Write the fixtures of a release. Run it once, with that release's source first on the path:

    git worktree add ../release 212016f
    PYTHONPATH=../release/src:tests python -m released.write ../release tests/released/0.3.0

Never write a release's fixtures again with later code, as they would then prove nothing.
"""

import io
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

from chat import chat_server
from spoken import write_talk

from released.record import flags, json_fields, public_names, set_file_times
from vidsift.cli.main import run

# Five tiny videos, their lists, and a SigLIP with random weights.
INPUTS = "in", "siglip", "clips.jsonl", "segments.csv"
FIRST_PROJECT = Path(__file__).with_name("0.1.0") / "project"
# An index stores its videos' real paths, so they must tell nothing of whoever wrote it.
PROJECT = Path("/tmp/vidsift-fixtures")
# No such host exists. A server on loopback answers for it as a proxy.
SERVED = "--endpoint http://captions.invalid/v1 --model some-model"
SIGLIP = "--model siglip --frames 2"
TRAINED = "--scorer train-tokens --adaptive --calibration train-adaptive"
COMMANDS = {  # Each is run with `--json`, and with its name as the output folder.
    "train-tokens": f"train tokens clips.jsonl {SIGLIP} --epochs 1",
    "train-adaptive": f"train adaptive clips.jsonl {SIGLIP} --scorer train-tokens",
    "select": "select in segments.csv -k 2 --format csv",
    "select-scenes": "select in/0.mp4 -k auto",
    "caption": f"caption in/0.mp4 in/1.mp4 {SERVED}",
    "caption-windows": f"caption in/0.mp4 --every 2s -k 1 {SERVED}",
    "classify": f"classify in/0.mp4 {SIGLIP} --labels red,blue {TRAINED}",
    "index": "index in/0.mp4 in/1.mp4 in/sub talks --model siglip",
    "notes": "notes talks",
    "transcribe": "transcribe talks --format vtt --format srt",
}
WITHOUT_FOLDER = {
    "search": "search red index --model siglip",
    "data-check": "data check segments.csv",
    "models": "models",
}
SUBTITLES = "1\n00:00:00,100 --> 00:00:00,900\nThe harbour opens at dawn.\n"
NOT_FOR_USERS = "architecture.md", "formats.md", "papers.md"


def run_command(arguments):
    set_file_times(Path())
    with redirect_stdout(io.StringIO()) as printed:
        status = run([*arguments, "--json"])
    records = [json.loads(line) for line in printed.getvalue().splitlines()]
    assert records, f"{arguments} printed nothing"
    if arguments[0] == "search":  # It stores nothing else to compare with.
        Path("hits.jsonl").write_text(printed.getvalue())
    return {"arguments": arguments, "status": status, "fields": sorted(json_fields(records))}


def write_project():
    for name in INPUTS:
        (shutil.copy if Path(name).suffix else shutil.copytree)(FIRST_PROJECT / name, name)
    Path("talks").mkdir()
    write_talk("talks/heard.mp4")
    shutil.copy("in/2.mp4", "talks/subtitled.mp4")
    Path("talks/subtitled.srt").write_text(SUBTITLES)
    commands = {}
    with chat_server() as chat:
        os.environ["http_proxy"] = chat.url
        for name, command in COMMANDS.items():
            commands[name] = run_command([*shlex.split(command), "-o", name])
    return commands | {name: run_command(each.split()) for name, each in WITHOUT_FOLDER.items()}


def documented_names(release):
    """Return the public names and arguments that the release's user docs show as code."""
    pages = [page for page in release.glob("docs/*.md") if page.name not in NOT_FOR_USERS]
    text = "\n".join(page.read_text() for page in [release / "README.md", *pages])
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", text))))
    return {
        name: arguments and arguments | {"keyword": [k for k in arguments["keyword"] if k in shown]}
        for name, arguments in public_names().items()
        if "." not in name or name.split(".")[1] in shown
    }


def main(release, target):
    PROJECT.mkdir()
    with chdir(PROJECT):
        commands = write_project()
    shutil.move(PROJECT, target / "project")
    interface = {"commands": commands, "flags": flags(), "names": documented_names(release)}
    for name, content in interface.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (target / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
