"""The manual, the README and the help say what the commands really take."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from vidsift.cli.main import vidsift

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/SKILL.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [page for page in ROOT.glob("docs/*.md") if page.stem not in ("papers", "architecture")]
FLAG = r"(?<![\w-])--?[a-z][a-z-]*"
CHEAP = ("select", "report", "data")
DEAR = re.compile(r"://|--query|my-selector")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands_in(group, path=()):
    for name, command in group.commands.items():
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands_in(command, (*path, name))


COMMANDS = {(): vidsift} | dict(commands_in(vidsift))


def flags_of(command):
    options = command.get_params(click.Context(command))
    return {flag for each in options for flag in each.opts + each.secondary_opts if "-" in flag}


def calls_in(page):
    """Return what follows `vidsift` on each line of a code block."""
    blocks = "".join(re.findall(r"(?ms)^```\w*\n(.*?)^```", page.read_text())).replace("\\\n", "")
    return re.findall(r"(?m)^(?:\$ )?(?:[A-Z_]+=\S+ )*vidsift (.*)", blocks)


def unknown_flags(call):
    words = shlex.split(call, comments=True)
    path = max((path for path in COMMANDS if list(path) == words[: len(path)]), key=len)
    assert path or words[0].startswith("-"), f"no such command: {call}"
    return {word for word in words if re.fullmatch(FLAG, word)} - flags_of(COMMANDS[path])


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_every_option_is_in_the_manual(path):
    options = [each for each in COMMANDS[path].params if isinstance(each, click.Option)]
    told = set(re.findall(FLAG, "".join(page.read_text() for page in GUIDES))) | {"--version"}
    assert [each.opts for each in options if not (each.hidden or told & set(each.opts))] == []


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_the_help_opens_with_two_examples_that_can_be_typed(cli, path):
    command, shown = COMMANDS[path], cli(*path, "--help").out
    if not (path and isinstance(command, click.Group)):
        examples = re.findall(r"(?m)^  vidsift (.*)", shown)
        assert len(examples) == 2
        assert [flag for call in examples for flag in unknown_flags(call)] == []


@each_page
def test_a_page_names_no_flag_that_does_not_exist(page):
    inline = re.findall(r"`([^`]+)`", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
    calls = calls_in(page) + [code[8:] for code in inline if re.match(r"vidsift [a-z]", code)]
    assert [flag for call in calls for flag in unknown_flags(call)] == []
    scripts = "".join(script.read_text() for script in ROOT.glob("benchmarks/*.py"))
    known = set(re.findall(rf'"({FLAG})"', scripts)).union(*map(flags_of, COMMANDS.values()))
    named = {flag for code in inline if code.startswith("-") for flag in re.findall(FLAG, code)}
    assert named - known == set()


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.fixture
def readers_folder(plain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "videos").mkdir()
    for name in ("talk.mp4", "lecture.mp4", "videos/a.mp4"):
        shutil.copy(plain, name)
    Path("val.csv").write_text("video,label\nvideos/a.mp4,bowling\n")


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("name", ["README", "docs/select", "docs/collections", "docs/datasets"])
def test_the_cheap_commands_run(cli, name):
    calls = [c for c in calls_in(ROOT / f"{name}.md") if c.startswith(CHEAP) and not DEAR.search(c)]
    assert calls
    for call in calls:
        result = cli(*shlex.split(call, comments=True))
        assert result.status == 0, (call, result.err)


@pytest.mark.usefixtures("readers_folder")
def test_the_python_of_the_first_guide_runs():
    (code,) = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/select.md").read_text())
    exec(code, names := {})
    assert names["selection"].frames
