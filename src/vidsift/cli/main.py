"""The `vidsift` command."""

from __future__ import annotations

import gc
import io
import logging
import sys

import click

from vidsift import __version__
from vidsift.cli.caption import caption
from vidsift.cli.classify import classify
from vidsift.cli.data import data
from vidsift.cli.evaluate.group import evaluate
from vidsift.cli.models import models
from vidsift.cli.report import report
from vidsift.cli.select import select
from vidsift.cli.terminal import showing_the_log, tell
from vidsift.cli.train.group import train
from vidsift.errors import UsageError, VidsiftError, first_line
from vidsift.logs import log, log_cause

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


@click.group(
    commands=[select, caption, classify, report, models, data, train, evaluate],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="vidsift", message="%(prog)s %(version)s")
def vidsift() -> None:
    """Decide what a video model gets to see."""


def _be_verbose(_: click.Context, __: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        log.setLevel(logging.DEBUG)


def _add_verbose(command: click.Command) -> None:
    """Let the flag stand anywhere on the line. The first page of help lists it."""
    option = click.Option(
        ["--verbose"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_be_verbose,
        hidden=command is not vidsift,
        help="Show the cause behind each error. Every command takes it.",
    )
    command.params.append(option)
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        _add_verbose(each)


_add_verbose(vidsift)


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. An expected failure is one line."""
    with showing_the_log():
        try:
            # On Windows, Click would expand globs and variables, even inside a URL or a prompt.
            status = vidsift.main(
                arguments, "vidsift", standalone_mode=False, windows_expand_args=False
            )
            return int(status or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            return WRONG_CALL
        except click.ClickException as error:
            tell(f"error: {error.format_message()}")
            return WRONG_CALL
        except VidsiftError as error:
            log_cause(error, "the command")
            tell(f"error: {error.message}")
            return WRONG_CALL if isinstance(error, UsageError) else FAILED
        except OSError as error:
            log_cause(error, "the command")
            tell(f"error: {first_line(error)}" + (f": {error.filename}" if error.filename else ""))
            return FAILED
        except click.Abort:
            return INTERRUPTED


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Subtitles must be UTF-8, and Windows gives a file or a pipe its old code page.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    status = run()
    gc.freeze()  # or the interpreter searches them all once more as it leaves
    sys.exit(status)
