"""The `vidsift` command."""

from __future__ import annotations

import gc
import io
import sys

import click

from vidsift import __version__
from vidsift.cli.help import Group
from vidsift.cli.terminal import showing_the_log, tell
from vidsift.errors import UsageError, VidsiftError, first_line
from vidsift.logs import log_cause

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


@click.group(
    cls=Group,
    examples=["select talk.mp4 -k auto -o slides --sheet", "notes talk.mp4 -o talk.pdf"],
    sections={
        "Everyday commands": {
            "select": "select",
            "notes": "notes",
            "transcribe": "transcribe",
            "caption": "caption",
            "classify": "classify",
            "search": "search",
            "index": "index",
            "serve": "serve",
            "ask": "ask",
            "report": "report",
            "mcp": "mcp",
            "models": "models",
        },
        "Research commands": {"data": "data", "train": "train", "evaluate": "evaluate"},
    },
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="vidsift", message="%(prog)s %(version)s")
def vidsift() -> None:
    """Decide what a video model gets to see."""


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
    if sys.argv[1:2] not in (["serve"], ["mcp"]):  # A server must collect its garbage as it goes.
        gc.set_threshold(200_000)  # imports make many objects and no garbage
    status = run()
    gc.freeze()  # or the interpreter searches them all once more as it leaves
    sys.exit(status)
