"""The `vidsift` command."""

from __future__ import annotations

import gc
import io
import sys

import click

from vidsift import __version__
from vidsift.cli.caption import caption
from vidsift.cli.classify import classify
from vidsift.cli.data import data
from vidsift.cli.evaluate import evaluate
from vidsift.cli.models import models
from vidsift.cli.report import report
from vidsift.cli.select import select
from vidsift.cli.terminal import tell
from vidsift.cli.train import train
from vidsift.errors import UsageError, VidsiftError, first_line

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


@click.group(
    commands=[select, caption, classify, report, models, data, train, evaluate],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="vidsift", message="%(prog)s %(version)s")
def vidsift() -> None:
    """Decide what a video model gets to see."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. An expected failure is one line."""
    try:
        return int(vidsift.main(arguments, "vidsift", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_CALL
    except click.ClickException as error:
        tell(f"error: {error.format_message()}")
        return WRONG_CALL
    except VidsiftError as error:
        tell(f"error: {error.message}")
        return WRONG_CALL if isinstance(error, UsageError) else FAILED
    except OSError as error:
        tell(f"error: {first_line(error)}" + (f": {error.filename}" if error.filename else ""))
        return FAILED
    except click.Abort:
        return INTERRUPTED


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    status = run()
    gc.freeze()  # or the interpreter searches them all once more as it leaves
    sys.exit(status)
