"""What reaches the terminal: causes, the library's warnings, and text in any language."""

import logging
import os
import subprocess
import sys

import click
import pytest

from vidsift.cli.main import vidsift
from vidsift.cli.terminal import showing_the_log
from vidsift.corpus.engine import Engine
from vidsift.errors import VideoError
from vidsift.logs import log, log_cause

QUICK = "-k", 1, "--selector", "uniform"


@pytest.mark.parametrize("workers", [(), ("--timeout", 60)], ids=["here", "in a worker"])
def test_verbose_shows_the_cause_once_wherever_it_stands(cli, videos, workers):
    call = "select", videos / "broken.mp4", *QUICK, *workers, "--json"
    quiet = cli(*call)
    for result in (cli("--verbose", *call), cli(*call, "--verbose")):
        assert (result.status, result.records) == (1, quiet.records)
        assert result.err.count("av.error.InvalidDataError") == 1
        assert [e for e in result.err.splitlines() if not e.startswith("debug: ")] == [
            quiet.err[:-1]
        ]
    assert cli(*call).err == quiet.err


def test_verbose_shows_why_a_whole_command_failed(cli, plain):
    result = cli("select", plain, "-o", plain / "out", "--verbose")
    assert "debug: NotADirectoryError" in result.err
    assert result.err.splitlines()[-1].startswith("error: ")


def test_every_command_takes_it():
    commands = [vidsift]
    for command in commands:
        commands += command.commands.values() if isinstance(command, click.Group) else ()
        assert [each.opts for each in command.params].count(["--verbose"]) == 1


def test_a_cause_holds_no_secret(monkeypatch, capsys):
    secrets = [f"hush{number}hush" for number in range(5)]
    monkeypatch.setenv("VIDSIFT_API_KEY", f"{secrets[0]}\n")
    monkeypatch.setenv("OPENAI_API_KEY", secrets[1])
    text = "GET /v?sig={4} with {0}, {1}: https://me:{2}@host/v?id=7&token={3}".format(*secrets)
    with showing_the_log():
        log.setLevel(logging.DEBUG)
        try:
            try:
                raise OSError(text)
            except OSError:
                raise VideoError("cannot read it") from None
        except VideoError as error:
            log_cause(error, "it")
    printed = capsys.readouterr().err
    assert "https://host/v?id=7" in printed
    assert "hush" not in printed


def test_a_warning_from_several_workers_is_one_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "warning_task.py").write_text(
        "import logging\n"
        "from vidsift.corpus.task import Task\n"
        "class Warns(Task):\n"
        "    def run(self, item, progress):\n"
        "        logging.getLogger('vidsift.part').warning('100%% of %s', 'two\\nlines')\n"
        "        return item\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from warning_task import Warns

    with showing_the_log():
        assert dict(Engine(workers=2).run(Warns(), "abc")) == dict(enumerate("abc"))
    assert capsys.readouterr().err == "warning: 100% of two lines\n"


def test_redirected_output_is_utf8_whatever_the_code_page(plain, tmp_path):
    (path := tmp_path / "видео é.mp4").write_bytes(plain.read_bytes())
    call = [sys.executable, "-m", "vidsift", "select", path, *map(str, QUICK)]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert path.name in subprocess.check_output(call, env=environment).decode("utf-8")
