"""Find a classifier's files by its name, without loading it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from vidsift.models.hub import fetch_classifier, fetch_transformers_model, fingerprint, read_config
from vidsift.tokens.backbones import BACKBONES, unsupported


class ModelFiles(NamedTuple):
    name: str
    family: str
    folder: Path | None  # None where a library has the weights under that name

    @property
    def identity(self) -> str:
        return fingerprint(self.folder) if self.folder else self.name


def model_type_of(name: str) -> str:
    """It fetches only the configuration, so that no weights are downloaded to be refused."""
    return _family_that_lists(name) or str(read_config(name)["model_type"])


def family_of(name: str) -> str:
    if (family := model_type_of(name)) not in BACKBONES:
        raise unsupported(f"a {family} model")
    return family


def find_model_files(name: str) -> ModelFiles:
    family = family_of(name)
    if _family_that_lists(name):
        return ModelFiles(name, family, None)
    fetch = fetch_transformers_model if BACKBONES[family].reads_texts else fetch_classifier
    return ModelFiles(name, family, fetch(name))


def _family_that_lists(name: str) -> str | None:
    families = (family for family, entry in BACKBONES.items() if name in entry.names)
    return None if Path(name).is_dir() else next(families, None)
