"""A page is one file: its markup, with its styles and scripts and the shared ones put inside."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from pathlib import Path

_PLACEHOLDER = re.compile(rb"<(style|script)>/\* ([\w./ ]+) \*/</\1>")


def assemble(markup: Path) -> bytes:
    """Replace `<script>/* a.js b.js */</script>` by those files, and likewise a style.

    The page's content security policy gets their hashes, so that nothing else can run.
    """
    allowed = []

    def inline(found: re.Match[bytes]) -> bytes:
        tag, names = found[1], found[2].decode().split()
        # A browser hashes the text with Unix line ends, whatever a checkout made of them.
        text = "".join((markup.parent / name).read_text("utf-8") for name in names).encode()
        allowed.append(
            b"%s-src 'sha256-%s'" % (tag, base64.b64encode(hashlib.sha256(text).digest()))
        )
        return b"<%s>%s</%s>" % (tag, text, tag)

    page = _PLACEHOLDER.sub(inline, markup.read_bytes())
    return page.replace(b"/* hashes */", b"; ".join(allowed), 1)


def around_results(name: str) -> tuple[bytes, bytes]:
    """Return a static page's text before its results, and after them."""
    before, after = assemble(Path(__file__).with_name(f"{name}.html")).split(b"/* results */")
    return before, after


def script_json(content: object) -> bytes:
    # With no "<", no file name or caption can end the script element.
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c").encode()
