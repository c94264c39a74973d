"""The JSON of a token scorer or a calibration, each of which names its backbone."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vidsift.errors import ModelError, UsageError, VidsiftError, first_line
from vidsift.storage import check_version
from vidsift.tokens.backbones.base import Backbone

FORMAT_VERSION = 1


@contextmanager
def reading_manifest(path: Path, expected_format: str) -> Iterator[dict[str, Any]]:
    """Also turn a missing or mistyped field, met inside the block, into one line."""
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != expected_format:
            raise ValueError(f"its format is {manifest['format']!r}")
        check_version(manifest, FORMAT_VERSION, path, ModelError)
        yield manifest
    except VidsiftError:
        raise
    except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise ModelError(f"{path} is not a {expected_format} file: {cause}") from None


def describe_backbone(name: str, backbone: Backbone) -> dict[str, Any]:
    short = Path(name).resolve().name if Path(name).exists() else name
    return {"name": short, "family": backbone.family, "signature": backbone.signature}


def check_backbone(described: dict[str, Any], backbone: Backbone, what: str) -> None:
    if not backbone.has_signature(described["signature"]):
        cause = f"{what} was made for {described['name']} ({described['family']})"
        raise UsageError(
            f"{cause}, and this {backbone.family} model has other weights", "wrong_backbone"
        )
