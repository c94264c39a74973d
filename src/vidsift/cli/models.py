"""`vidsift models`"""

from __future__ import annotations

import json
import os
from importlib.util import find_spec

import click

from vidsift.choices import did_you_mean
from vidsift.cli import options
from vidsift.cli.help import MODEL, command, under
from vidsift.cli.terminal import print_table, tell
from vidsift.errors import ModelError, install_hint
from vidsift.frames.scorers import BUILT_IN
from vidsift.models import (
    DEFAULT_CAPTIONER,
    PARAKEET,
    SENTENCE_ENCODER,
    SHIPPED,
    SIGLIP_BASE,
    SMOLVLM_SMALL,
)
from vidsift.models.hub import downloaded_bytes, is_hub_id
from vidsift.models.onnx.store import cached_models, fetch_model, is_converted, remove_model
from vidsift.tokens.names import summaries
from vidsift.words import DEFAULT_SPEECH_MODELS, LANGUAGE_DETECTOR, WHISPER_TURBO

_CAPTIONERS = (
    ("caption --model", "download", "licence"),
    (f"{DEFAULT_CAPTIONER} (default)", "2 GB", "Apache-2.0"),
    (SMOLVLM_SMALL, "1 GB", "Apache-2.0"),
    ("any other image-text model, or one behind --endpoint", "", "its own"),
)
_BACKBONES = (
    ("classify --model", "download", "licence"),
    (f"{SIGLIP_BASE} (default)", "1.5 GB", "Apache-2.0"),
    ("a VideoMAE or ViViT model, swin3d_t, swin3d_s, swin3d_b", "", "its own"),
)
_RECOGNISERS = (
    ("transcribe --model", "download", "licence"),
    (f"{PARAKEET} (default for 25 European languages)", "2.5 GB", "CC BY 4.0"),
    (f"{WHISPER_TURBO} (default for the others)", "1.6 GB", "MIT"),
    (f"{LANGUAGE_DETECTOR} (also detects the language)", "290 MB", "Apache-2.0"),
    ("any other Whisper model, or its size, such as small", "", "its own"),
)
_MEANING = (
    ("search by meaning", "download", "licence"),
    (SENTENCE_ENCODER, "220 MB", "Apache-2.0"),
)
_SEARCH_MODELS = SIGLIP_BASE, SENTENCE_ENCODER, *DEFAULT_SPEECH_MODELS
_DEFAULT_MODELS = {
    "caption": (DEFAULT_CAPTIONER,),
    "classify": (SIGLIP_BASE,),
    "search": _SEARCH_MODELS,
    "transcribe": DEFAULT_SPEECH_MODELS,
    "notes": DEFAULT_SPEECH_MODELS,
    "all": (DEFAULT_CAPTIONER, *_SEARCH_MODELS),
}
_NAMES_HELP = f"A hub id, a folder, or a command's default model: {', '.join(_DEFAULT_MODELS)}."


@command("models", "models --fetch all", epilog=f"NAME: {_NAMES_HELP}")
@under(
    MODEL,
    click.option("--cached", is_flag=True, help="List only the models that are on this machine."),
    click.option(
        "--fetch", multiple=True, metavar="NAME", help="Download and convert it, for use offline."
    ),
    click.option("--remove", multiple=True, metavar="NAME", help="Remove its 8-bit copy."),
)
@options.as_json
def models(cached: bool, fetch: tuple[str, ...], remove: tuple[str, ...], as_json: bool) -> None:
    """List, fetch and remove models. --json alone lists the frame selectors."""
    to_remove, to_fetch = _expanded(remove), _expanded(fetch)
    # Without the words extra, these commands still run, and need no speech model.
    optional = set() if "transcribe" in fetch else set(DEFAULT_SPEECH_MODELS) - set(fetch)
    if optional.intersection(to_fetch) and not find_spec("faster_whisper"):
        to_fetch = [name for name in to_fetch if name not in optional]
        tell(f"note: the speech models are left out: {install_hint('words')}")
    for name in to_remove:
        _remove(name)
    for name in to_fetch:
        fetch_model(name)
    if cached or fetch or remove:
        _print_cached(as_json)
        return
    _print_selectors(as_json)
    if not as_json:
        for table in (_CAPTIONERS, _BACKBONES, _RECOGNISERS, _MEANING, _token_scorers()):
            click.echo()
            print_table(table)
        click.echo()
        _print_cached(as_json)


def _expanded(names: tuple[str, ...]) -> list[str]:
    known = {*_DEFAULT_MODELS, *(each.name for each in cached_models())} if names else set()
    for name in names:
        if not (name in known or is_hub_id(name) or os.path.isdir(name)):
            cause = f"{name!r} is no folder, no hub id and none of {', '.join(_DEFAULT_MODELS)}"
            raise ModelError(cause + did_you_mean(name, _DEFAULT_MODELS), "unknown_model")
    return list(dict.fromkeys(each for name in names for each in _DEFAULT_MODELS.get(name, [name])))


def _remove(name: str) -> None:
    if removed := remove_model(name):
        tell(f"removed {_megabytes(sum(each.bytes for each in removed))}: the 8-bit copy of {name}")
    else:
        tell(f"note: {name} has no 8-bit copy here")
    if size := downloaded_bytes(name):
        tell(
            f"note: its download ({_megabytes(size)}) stays in the Hugging Face cache, which other "
            f"programs share: `hf cache rm model/{name}` removes that"
        )


def _print_cached(as_json: bool) -> None:
    copies = cached_models()
    rows = [["on this machine", "download", "8-bit copy", "ready"]]
    for name in dict.fromkeys([*_DEFAULT_MODELS["all"], *(each.name for each in copies)]):
        own, download = [each for each in copies if each.name == name], downloaded_bytes(name)
        if not (own or download):
            continue
        size, is_ready = sum(each.bytes for each in own), is_converted(name)
        if as_json:
            sizes = {"download_mb": round(download / 1e6), "converted_mb": round(size / 1e6)}
            click.echo(json.dumps({"name": name} | sizes | {"ready": is_ready}))
        rows.append([name, _megabytes(download), _megabytes(size), "yes" if is_ready else "no"])
    if as_json:
        return
    if rows[1:]:
        print_table(rows, right=(1, 2))
    else:
        click.echo("No model is on this machine yet: see --fetch.")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size else "-"


def _token_scorers() -> list[list[str]]:
    by_command = {command: summaries(command) for command in ("caption", "classify")}
    rows = [["--scorer", "for", "keeps"]]
    for name, summary in (by_command["caption"] | by_command["classify"]).items():
        commands = [command for command, names in by_command.items() if name in names]
        rows.append([name, "both" if commands[1:] else commands[0], summary])
    return rows


def _print_selectors(as_json: bool) -> None:
    rows = [["selector", "size", "weights", "licence", "picks"]]
    for name, entry in BUILT_IN.items():
        shipped_mb = sum((SHIPPED / file).stat().st_size for file in entry.shipped) / 1e6
        size_mb = entry.download_mb or round(shipped_mb, 1)
        weights = "download" if entry.download_mb else "shipped" if entry.shipped else "none"
        if as_json:
            record = {"name": name, "size_mb": size_mb, "weights": weights, "extra": entry.extra}
            click.echo(json.dumps(record | {"licence": entry.licence, "summary": entry.summary}))
        where = f"{weights}, {entry.extra} extra" if entry.extra else weights
        rows.append([name, f"{size_mb:g} MB", where, entry.licence, entry.summary])
    if not as_json:
        print_table(rows, right=(1,))
