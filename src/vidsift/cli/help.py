"""How `--help` is laid out: examples first, and options and commands under headings."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import click

from vidsift.choices import did_you_mean
from vidsift.logs import log

Decorator: TypeAlias = Callable[[Any], Any]

PICK, DATA, OUTPUT, MANY, MODEL, SERVER, TRAINING, OTHER = _HEADINGS = (
    *("What to pick", "Data", "Output", "Many videos"),
    *("Model", "Served model", "Training", "Other options"),
)


def under(heading: str, *options: Decorator) -> Decorator:
    """List options under a heading, but for those that have one already."""

    def decorate(function: Any) -> Any:
        before = len(getattr(function, "__click_params__", ()))
        for option in reversed(options):
            function = option(function)
        for added in function.__click_params__[before:]:
            vars(added).setdefault("heading", heading)
        return function

    return decorate


def command(*examples: str, **settings: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """Like `click.command`. Each example is what follows `vidsift` on the line."""
    return click.command(cls=Command, examples=examples, **settings)


class _SuggestingChoice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        message = super().get_invalid_choice_message(value, ctx)
        return message.removesuffix(".") + did_you_mean(value, self.choices)


class Command(click.Command):
    def __init__(self, *arguments: Any, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = examples
        for option in self.params:
            if isinstance(option.type, click.Choice):
                option.type = _SuggestingChoice(option.type.choices, option.type.case_sensitive)
        self.params.append(_verbose_option())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  vidsift {example}\n" for example in self.examples))
        rows: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                rows[getattr(option, "heading", OTHER)].append(row)
        for heading in filter(rows.get, rows):
            with formatter.section(heading):
                formatter.write_dl(rows[heading], col_max=24)


class Group(click.Group):
    """`sections` names the commands under each heading, each by its module in `vidsift.cli`."""

    def __init__(
        self,
        *arguments: Any,
        sections: Mapping[str, Mapping[str, str]],
        examples: Sequence[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self._sections, self.examples = sections, examples
        modules = {name: module for part in sections.values() for name, module in part.items()}
        self.commands: Any = _ImportedOnDemand(modules)
        self.params.append(_verbose_option())

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  vidsift {example}\n" for example in self.examples))
        for heading, names in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(80)) for n in names])
        click.Command.format_options(self, ctx, formatter)


class _ImportedOnDemand(Mapping[str, click.Command]):
    """One command's start should not wait for the imports of all the others."""

    def __init__(self, modules: Mapping[str, str]) -> None:
        self._modules = modules

    def __getitem__(self, name: str) -> click.Command:
        found: click.Command = getattr(import_module(f"vidsift.cli.{self._modules[name]}"), name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)


@cache
def _verbose_option() -> click.Option:
    def be_verbose(_: click.Context, __: click.Parameter, is_asked: bool) -> None:
        if is_asked:
            log.setLevel(logging.DEBUG)

    return click.Option(
        ["--verbose"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=be_verbose,
        help="Show the cause behind each error.",
    )
