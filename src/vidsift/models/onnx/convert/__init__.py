"""From a publisher's weights to 8-bit graphs. Nothing here is imported once that is done."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tqdm import tqdm

from vidsift.errors import ModelError, VidsiftError, first_line
from vidsift.models.onnx import BERTS, Floats
from vidsift.models.onnx.convert.bert import convert_bert
from vidsift.models.onnx.convert.parakeet import convert_parakeet
from vidsift.models.onnx.convert.siglip import convert_siglip
from vidsift.models.onnx.convert.smolvlm import convert_smolvlm
from vidsift.models.onnx.convert.whisper import convert_whisper
from vidsift.models.onnx.published import Published

_CONVERTERS = {
    "parakeet_tdt": convert_parakeet,
    "siglip": convert_siglip,
    "smolvlm": convert_smolvlm,
    "whisper": convert_whisper,
    **dict.fromkeys(BERTS, convert_bert),
}


def convert(source: Path, target: Path, name: str) -> dict[str, Any]:
    """Fill the folder `target`, and return the settings that running the model needs."""
    size = sum(path.stat().st_size for path in source.glob("*.safetensors"))
    style = "{desc}: {n_fmt}B read of a {total_fmt}B model |{bar}| {elapsed}"
    title = f"Converting {name} once"
    with tqdm(total=size, desc=title, unit_scale=True, bar_format=style, disable=None) as bar:

        class Counted(Published):
            def tensor(self, name: str) -> Floats:
                values = super().tensor(name)
                bar.update(min(values.nbytes, size - bar.n))
                return values

        published = Counted(source)
        try:
            settings = _CONVERTERS[published.settings("config.json")["model_type"]](
                published, target
            )
        except VidsiftError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
            raise ModelError(f"cannot convert {name}: {cause}") from None
        bar.update(size - bar.n)  # the vocabulary table is not read
    return settings
