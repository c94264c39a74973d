import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
import scenery
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw, ImageFont

import vidsift
from vidsift.documents.markdown import to_markdown
from vidsift.words.cue import one_line

TITLES = "Solar power", "Wind turbines", "Grid storage"
SAID = "The sun is free.", "Wind blows at night.", "Back to the sun.", "Batteries fill the gaps."
HOSTILE = '<img src=x onerror=alert(1)> [a](b) *c* #read("/x") $d$ `e` &amp; _f_ \\'


def slide(number):
    image = Image.new("RGB", scenery.SIZE, "white")
    draw = ImageDraw.Draw(image)
    draw.text((20, 30), TITLES[number], "black", ImageFont.load_default(26))
    image.paste(scenery.photo(number).resize((120, 70)), (20 + 70 * number, 90))
    return image


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Three slides, of which the first comes back, with a sentence for each showing."""
    path = tmp_path_factory.mktemp("talk") / "my talk.mp4"
    scenery.show(path, [slide(number) for number in (0, 1, 0, 2)], [10] * 4)
    cues = (
        f"{n + 1}\n00:00:{n}1,000 --> 00:00:{n}8,000\n{text}\n\n" for n, text in enumerate(SAID)
    )
    path.with_suffix(".srt").write_text("".join(cues))
    return path


@pytest.fixture(scope="module")
def notes(talk):
    return vidsift.notes(talk, text=False)


def saying(notes, speech):
    page = replace(notes.pages[0], paragraphs=(vidsift.Cue(1, 2, speech),))
    return replace(notes, pages=(page,))


def test_each_sentence_is_on_the_page_that_was_on_show(notes):
    pages = sorted(notes.pages, key=lambda page: page.start)
    assert [page.speech for page in pages] == [f"{SAID[0]}\n\n{SAID[2]}", SAID[1], SAID[3]]
    assert notes.origin == "subtitle_file"
    assert pages[0].image.size == scenery.SIZE


@pytest.mark.slow
def test_each_page_has_its_printed_text_though_the_pictures_are_small(talk):
    pytest.importorskip("rapidocr")
    pages = sorted(vidsift.notes(talk, max_side=32).pages, key=lambda page: page.start)
    assert [page.text for page in pages] == list(TITLES)
    assert pages[0].image.size == (32, 18)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_no_speech_is_lost_whatever_k_is(talk, k):
    pages = vidsift.notes(talk, k, text=False).pages
    assert len(pages) == k
    assert [" ".join(page.speech for page in pages).count(text) for text in SAID] == [1] * 4


def test_a_model_gets_each_picture_once_and_the_words_in_order(notes):
    parts = notes.to_openai()
    told = "".join(part.get("text", "<picture>") for part in parts)
    assert told.count("<picture>") == 3
    assert [told[: told.index(text)].count("<picture>") for text in SAID] == [1, 2, 2, 3]


def test_without_the_extra_one_line_says_what_is_missing(cli, talk, monkeypatch):
    monkeypatch.setattr("vidsift.documents.note_taker.can_read_text", lambda: False)
    result = cli("notes", talk)
    assert result.status == 0
    assert all(text in result.out for text in SAID)
    (line,) = result.err.splitlines()
    assert "printed text" in line
    assert "[words]" in line


@given(st.text("<>[]()!*_`~#&;$\\|-ab 1.:/\n", min_size=1) | st.just(HOSTILE))
def test_words_stay_text_in_markdown(text):
    line = f"a{one_line(text)}a"
    page = vidsift.Page(0, (), text, (vidsift.Cue(0, 1, line),), b"")
    tokens = MarkdownIt().enable("strikethrough").parse(to_markdown(line, [page], {}))
    title, _, speech = (token.children for token in tokens if token.type == "inline")
    assert [(each.type, each.content) for each in title] == [("text", line)]
    assert (speech[-2].type, speech[-1].content) == ("strong_close", f" {line}")
    assert [token.content for token in tokens if token.type == "fence"] == [f"{text}\n"]


def test_markdown_is_saved_with_its_pictures_and_a_rerun_removes_only_its_own(cli, talk, tmp_path):
    path = tmp_path / "my notes.md"
    assert cli("notes", talk, "--no-text", "-o", path).status == 0
    (mine := tmp_path / "my notes_pictures/mine.jpg").write_text("mine")
    assert cli("notes", talk, "--no-text", "-k", 1, "-o", path).status == 0
    inline = [
        each for token in MarkdownIt().parse(path.read_text()) for each in token.children or ()
    ]
    (picture,) = (tmp_path / unquote(each.attrs["src"]) for each in inline if each.type == "image")
    assert Image.open(picture).size == scenery.SIZE
    assert set(mine.parent.iterdir()) == {mine, picture}


@pytest.mark.parametrize("name", ["a.md", "a.pdf"])
def test_the_users_file_and_their_edits_are_not_overwritten(notes, tmp_path, name):
    if name == "a.pdf":
        pytest.importorskip("typst")
    (path := tmp_path / name).write_text("mine")
    with pytest.raises(vidsift.VidsiftError, match="not ours"):
        notes.save(path, overwrite=True)
    assert path.read_text() == "mine"
    path.unlink()
    notes.save(path)
    notes.save(path)
    path.write_bytes(edited := path.read_bytes() + b"my remark")
    with pytest.raises(vidsift.VidsiftError, match="was edited"):
        notes.save(path)
    assert path.read_bytes() == edited
    notes.save(path, overwrite=True)
    assert b"my remark" not in path.read_bytes()


def test_a_pdf_has_a_page_for_each_scene_with_text_in_any_script(notes, tmp_path, caplog):
    pytest.importorskip("typst")
    from pypdf import PdfReader

    notes.save(tmp_path / "a.pdf")
    pages = PdfReader(tmp_path / "a.pdf", strict=True).pages
    assert [text in page.extract_text() for text, page in zip(SAID[:2], pages, strict=False)] == [
        1,
        1,
    ]
    assert [bool(page.images) for page in pages] == [True] * 3
    for speech in HOSTILE, "office Привет γειά 你好世界 こんにちは 안녕 नमन":
        saying(notes, speech).save(tmp_path / "a.pdf")
        read = PdfReader(tmp_path / "a.pdf").pages[0].extract_text()
        assert "".join(speech.split()) in "".join(read.split())
    assert caplog.messages == []
    saying(notes, "\U0001ffa0").to_pdf()  # no font has an unassigned character
    assert "install a font" in caplog.text


def test_a_folder_gets_notes_for_each_video_and_resumes(cli, talk, tmp_path):
    shutil.copytree(talk.parent, talks := tmp_path / "talks")
    shutil.copy(talk, talks / "silent.mp4")
    call = "notes", talks, "--no-text", "-o", tmp_path / "out", "--format", "csv", "--json"
    first, silent = sorted(cli(*call).records, key=lambda record: record["source"])
    markdown = Path(first["documents"][0]["path"])
    assert all(text in markdown.read_text() for text in SAID)
    assert all(Path(page["path"]).parent == markdown.parent for page in first["pages"])
    assert {page["speech"] for page in silent["pages"]} == {""}
    assert SAID[1] in (tmp_path / "out/results.csv").read_text()
    assert "0 done, 2 skipped" in cli(*call).err
    shutil.copy(talk.with_suffix(".srt"), talks / "silent.srt")
    assert "1 done, 1 skipped" in cli(*call).err


def test_one_file_takes_one_video(cli, talk, plain, tmp_path):
    result = cli("notes", talk, plain, "-o", tmp_path / "a.md")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert "use -o DIR" in result.err
