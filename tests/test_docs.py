import re
from pathlib import Path

import pytest

from vidsift.cli.main import vidsift

ROOT = Path(__file__).parents[1]
PAGES = {
    "select": "select.md",
    "data check": "datasets.md",
    "train frames": "training.md",
    "evaluate frames": "training.md",
}


@pytest.mark.parametrize(("name", "page"), PAGES.items())
def test_every_option_is_in_the_manual(name, page):
    command = vidsift
    for word in name.split():
        command = command.commands[word]
    flags = {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    assert flags <= set(re.findall(r"-[\w-]+", (ROOT / "docs" / page).read_text()))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
