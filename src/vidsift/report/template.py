"""A page is one file, made of its markup, its script, the shared style and its results as JSON."""

from __future__ import annotations

import json
from pathlib import Path


def around_results(name: str) -> tuple[bytes, bytes]:
    """Return the page's text before its results, and after them."""
    markup, style, shared, own = (
        Path(__file__).with_name(file).read_bytes()
        for file in (f"{name}.html", "page.css", "elements.js", f"{name}.js")
    )
    page = markup.replace(b"/* style */", style).replace(b"/* script */", shared + own)
    before, after = page.split(b"/* results */")
    return before, after


def script_json(content: object) -> bytes:
    # With no "<", no file name or caption can end the script element.
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c").encode()
