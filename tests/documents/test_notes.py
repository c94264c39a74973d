import base64
import io
import os
import pickle
import re
import shutil
import wave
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
from vidsift.documents.budget import picture_tokens, text_tokens
from vidsift.video.about import Chapter
from vidsift.words.cue import one_line
from vidsift.words.printed.block import Block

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


def parsed(markdown):
    return MarkdownIt().enable(["strikethrough", "table"]).parse(markdown)


def inline(markdown, kind):
    return [c for token in parsed(markdown) for c in token.children or () if c.type == kind]


@given(st.text("<>[]()!*_`~#&;$\\|-+=ab 1.:/\n", min_size=1) | st.just(HOSTILE))
def test_words_stay_text_in_markdown(notes, text):
    line = f"{one_line(text)}a".strip()
    blocks = [Block(kind, ((line,),)) for kind in ("title", "prose", "list", "table")]
    said = vidsift.Cue(0, 1, line, speaker=line)
    page = vidsift.Page(0, (), text, (said,), b"", (*blocks, Block("code", ((text,),))))
    tokens = parsed(replace(notes, pages=(page,)).to_markdown(video=""))
    texts = [
        [(each.type, each.content) for each in token.children if each.content]
        for token in tokens
        if token.type == "inline"
    ]
    expected = [[line], [f"0:00 {line}"], [line], [line], [line], ["0:00", f" {line}: {line}"]]
    assert texts == [[("text", each) for each in row] for row in expected]
    assert [token.content for token in tokens if token.type == "fence"] == [f"{text}\n"]


def test_every_time_plays_the_video_from_where_the_notes_are(notes, talk, tmp_path):
    notes.save(path := tmp_path / "a.md")
    links = [each.attrs["href"].split("#t=") for each in inline(path.read_text(), "link_open")]
    assert {(tmp_path / unquote(file)).resolve() for file, _ in links} == {talk.resolve()}
    starts = {round(page.start) for page in notes.pages}
    assert {int(time) for _, time in links} == {1, 11, 21, 31, *starts}
    online = replace(notes, source="https://www.youtube.com/watch?v=abc").to_markdown()
    assert "[0:11](https://www.youtube.com/watch?v=abc&t=11s)" in online


@pytest.fixture(scope="module")
def long_notes(notes):
    """Six pages of a minute each, with a photo on the first and a chart on the fourth."""
    pages = [
        vidsift.Page(
            time=60 * n + 59,
            spans=((60 * n, 60 * n + 60),),
            text=f"Topic {n}",
            paragraphs=tuple(
                vidsift.Cue(60 * n + s, 60 * n + s + 9, f"Word{n}x{s} and so on. " * 3, "Ann")
                for s in (1, 30)
            ),
            picture=notes.pages[0].jpeg,
            blocks=(Block("title", ((f"Topic {n}",),)),),
            unread={0: 0.6, 3: 0.1}.get(n, 0.0),
            has_chart=n == 3,
        )
        for n in range(6)
    ]
    chapters = Chapter(0, "Basics"), Chapter(180, "Practice")
    return replace(notes, pages=tuple(pages), chapters=chapters, language="de")


def test_long_notes_open_with_contents_and_name_their_speakers(notes, long_notes):
    markdown = long_notes.to_markdown(video="")
    assert markdown.startswith("# Topic 0\n\n## Contents\n\n- 0:00 Basics\n  - 0:00 [Topic 0]")
    assert "- 3:00 Practice\n  - 3:00 [Topic 3](#300-topic-3)" in markdown
    assert "**3:01** Ann: Word3x1" in markdown
    assert "Contents" not in notes.to_markdown()
    assert notes.title == SAID[0]


def test_a_pdf_has_bookmarks_links_and_the_language_of_the_talk(long_notes, tmp_path):
    pytest.importorskip("typst")
    from pypdf import PdfReader

    pdf = PdfReader(io.BytesIO(long_notes.to_pdf(video=os.fsdecode(b"t\xff.mp4"))))
    marks = [mark.title for mark in pdf.outline]
    assert marks == ["Contents", *(f"{n}:00 Topic {n}" for n in range(6))]
    assert (pdf.root_object["/Lang"], pdf.metadata.title) == ("de", "Topic 0")
    links = [each["/A"]["/URI"] for each in pdf.pages[2].annotations]
    assert links == [f"t%FF.mp4#t={time}" for time in (60, 61, 90)]
    assert replace(long_notes, source=os.fsdecode(b"t\xff.mp4")).to_pdf().startswith(b"%PDF")


def test_a_pdf_holds_no_picture_in_4k(notes):
    pytest.importorskip("typst")
    from pypdf import PdfReader

    Image.new("RGB", (3840, 2160)).save(jpeg := io.BytesIO(), "JPEG")
    large = replace(notes, pages=(replace(notes.pages[1], picture=jpeg.getvalue()),))
    assert PdfReader(io.BytesIO(large.to_pdf())).pages[0].images[0].image.size == (1920, 1080)


def tokens_in(parts):
    def size(part):
        return Image.open(io.BytesIO(base64.b64decode(part["image_url"]["url"].split(",")[1]))).size

    return sum(text_tokens(p["text"]) if "text" in p else picture_tokens(size(p)) for p in parts)


@given(st.integers(110, 2500))
def test_any_budget_is_kept_and_going_on_gives_every_word_once(long_notes, budget):
    told, start = "", "0"
    while start:
        parts = long_notes.to_openai(max_tokens=budget, start=start)
        assert tokens_in(parts) <= budget
        told += "".join(part.get("text", "") for part in parts)
        start = "".join(re.findall(r"start=([\d.]+)", parts[-1].get("text", "")))
    assert all(told.count(f"{p.text}\n") == 1 for p in long_notes.pages)
    assert all(told.count(each.text) == 1 for p in long_notes.pages for each in p.paragraphs)


def test_a_budget_goes_to_the_words_and_then_to_the_chart(long_notes):
    words = tokens_in([part for part in long_notes.to_openai() if "text" in part])
    parts = long_notes.to_openai(max_tokens=words + 400)
    (place,) = (number for number, part in enumerate(parts) if "image_url" in part)
    assert "Topic 3" in parts[place + 1]["text"]
    with pytest.raises(vidsift.VidsiftError, match="too small"):
        long_notes.to_openai(max_tokens=30)


def test_the_command_keeps_a_budget_and_says_how_to_go_on(cli, talk):
    first = cli("notes", talk, "--no-text", "--max-tokens", 90).out
    (start,) = re.findall(r"--start ([\d.]+)", first)
    rest = cli("notes", talk, "--no-text", "--start", start).out
    assert text_tokens(first) <= 90
    assert [(first + rest).count(f"** {text}") for text in SAID] == [1] * 4


@pytest.mark.slow
def test_a_dialog_is_named_and_enlarged(tmp_path):
    pytest.importorskip("rapidocr")
    screen = scenery.page(*range(6)).resize((1920, 1080))
    with_dialog = screen.copy()
    with_dialog.paste(scenery.photo(1).resize((600, 400)), (1250, 620))
    scenery.show(path := tmp_path / "screen.mp4", [screen, with_dialog], [2, 2])
    notes = vidsift.NoteTaker(selector=vidsift.Selector("uniform")).notes(path, 2)
    assert notes.pages[0].changed is None
    assert notes.pages[1].changed == pytest.approx((0.65, 0.57, 0.96, 0.94), abs=0.05)
    assert "changed at the bottom right" in notes.to_markdown()
    assert sum("image_url" in part for part in notes.to_openai()) == 3


def test_pictures_that_are_kept_on_the_disk_are_the_same(talk, notes, monkeypatch):
    monkeypatch.setattr("vidsift.documents.pictures._SPOOLED_IN_MEMORY", 1)
    spooled = pickle.loads(pickle.dumps(vidsift.notes(talk, text=False)))
    assert [page.jpeg for page in spooled.pages] == [page.jpeg for page in notes.pages]


def test_notes_are_not_cut_at_the_limit_of_select(talk, monkeypatch):
    monkeypatch.setattr("vidsift.frames.request.MAX_FRAMES", 2)
    assert len(vidsift.notes(talk, text=False).pages) == 3


def test_notes_have_the_scenes_of_select(talk, notes):
    assert sorted(page.time for page in notes.pages) == list(vidsift.select(talk, "auto").times)


def test_a_sound_file_in_a_folder_gets_notes_without_pictures(cli, talk, tmp_path):
    (folder := tmp_path / "in").mkdir()
    with wave.open(str(folder / "call.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 8000 * 40))
    shutil.copy(talk.with_suffix(".srt"), folder / "call.srt")
    (record,) = cli("notes", folder, "-o", tmp_path / "out", "--json").records
    markdown = Path(record["documents"][0]["path"]).read_text()
    assert all(text in markdown for text in SAID)
    assert not inline(markdown, "image")


def test_the_pictures_of_edited_notes_outlast_a_rerun(cli, talk, tmp_path):
    path, copy = tmp_path / "my notes.md", tmp_path / "edited.md"
    assert cli("notes", talk, "--no-text", "-o", path).status == 0
    copy.write_text(path.read_text() + "My remark")
    assert cli("notes", talk, "--no-text", "-k", 1, "--max-side", 64, "-o", path).status == 0
    for file, sizes in (copy, [scenery.SIZE] * 3), (path, [(64, 36)]):
        links = [unquote(each.attrs["src"]) for each in inline(file.read_text(), "image")]
        assert [Image.open(tmp_path / link).size for link in links] == sizes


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
    for speech in HOSTILE, "office Привет γειά Hướng":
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
