import re
from pathlib import Path

import pytest

from vidsift.cli.main import vidsift

ROOT = Path(__file__).parents[1]
PAGES = {
    "select": "select collections",
    "caption": "caption caption-tokens select collections",
    "classify": "classify collections",
    "data check": "datasets",
    "train frames": "training collections",
    "evaluate frames": "training collections",
    "evaluate captions": "caption-quality caption caption-tokens training collections",
    "train tokens": "token-training caption-tokens classify training collections",
    "train adaptive": "token-training classify training collections",
    "evaluate tokens": "token-training classify training collections",
}


@pytest.mark.parametrize(("name", "pages"), PAGES.items())
def test_every_option_is_in_the_manual(name, pages):
    command = vidsift
    for word in name.split():
        command = command.commands[word]
    shown = [each for each in command.params if not getattr(each, "hidden", False)]
    flags = {flag for each in shown for flag in each.opts if flag.startswith("-")}
    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages.split())
    assert flags <= set(re.findall(r"-[\w-]+", text))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
