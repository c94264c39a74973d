"""Hand bytes to FFmpeg so that they cannot make it open another file or host."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import av
from av.container import InputContainer

# These open other files and hosts, or draw a text file as a picture.
_REFUSED_FORMATS = {
    *("hls", "dash", "concat", "imf", "sdp", "rtp", "rtsp", "sap", "lavfi", "vobsub"),
    *("avisynth", "vapoursynth", "image2", "tty", "bin", "xbin", "adf", "idf"),
}
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": ",".join(sorted(av.formats_available - _REFUSED_FORMATS)),
}
# PyAV 18 refuses a file whose tags are not UTF-8, unless told otherwise. 19 gives surrogates.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


def open_input(file: Any, probing: dict[str, str] | None = None) -> InputContainer:
    container: InputContainer = av.open(
        file, "r", container_options=_OPTIONS, options=probing, buffer_size=1 << 16, **_LENIENT_TAGS
    )
    return container


def tags_of(metadata: Mapping[str, str]) -> dict[str, str]:
    """Return tags by their names in small letters, as text that can be printed and stored."""
    return {name.lower(): valid_text(value) for name, value in metadata.items()}


def valid_text(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
