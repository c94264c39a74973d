"""Describe vidsift's interface as plain data, so that two releases can be compared."""

import dataclasses
import dis
import inspect
import json
import os
from pathlib import Path

import click

import vidsift
from vidsift.cli.main import vidsift as root_command

HERE, LATEST = Path(__file__).parent, "0.3.0"
# Results and models are known by their files' times, which git does not keep.
FILE_TIME = 1_700_000_000


def promised(release, kind):
    """Return what `write.py` noted of a release: its `commands`, `flags` or `names`."""
    return json.loads((HERE / release / f"{kind}.json").read_bytes())


def set_file_times(folder):
    for path in folder.rglob("*"):
        os.utime(path, (FILE_TIME, FILE_TIME))


def flags(command=root_command, name="vidsift"):
    """Return each command's flags, with the choices and the number of values of each."""
    found = {name: {}}
    options = (each for each in command.params if isinstance(each, click.Option))
    for option in (each for each in options if not each.hidden):
        for flag in (*option.opts, *option.secondary_opts):
            choices = list(getattr(option.type, "choices", ()))
            found[name][flag] = {"takes_value": not option.is_flag, "choices": choices}
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= flags(subcommand, f"{name} {word}")
    return found


def public_names():
    """Return each public name, with its arguments if it can be called."""
    found = {}
    for name in vidsift.__all__:
        found[name] = _arguments(value := getattr(vidsift, name))
        if inspect.isclass(value):
            for member in _members(value):
                found[f"{name}.{member}"] = _arguments(getattr(value, member, None))
    return found


def _members(cls):
    own = (base for base in cls.__mro__ if base.__module__.startswith("vidsift"))
    names = {name for base in own for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    if inspect.isfunction(cls.__init__):  # These names include the attributes that it sets.
        names |= {name for name in cls.__init__.__code__.co_names if _is_set_by(cls, name)}
    return sorted(name for name in names if not name.startswith("_"))


def _is_set_by(cls, name):
    steps = dis.get_instructions(cls.__init__)
    return any(step.opname == "STORE_ATTR" and step.argval == name for step in steps)


def _arguments(value):
    if not callable(value):
        return None
    each = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    named = [p for p in each if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    return {
        "positional": [p.name for p in named if p.kind != p.KEYWORD_ONLY],
        "keyword": [p.name for p in named if p.kind == p.KEYWORD_ONLY],
        "required": [p.name for p in named if p.default is p.empty],
        "takes_more": any(p.kind == p.VAR_KEYWORD for p in each),
    }


def json_fields(content, path=""):
    """Return the path of every field, such as `frames.time`."""
    if isinstance(content, list):
        return {field for each in content for field in json_fields(each, path)}
    if not isinstance(content, dict):
        return set()
    inner = (json_fields(value, f"{path}{name}.") for name, value in content.items())
    return {path + name for name in content}.union(*inner)
