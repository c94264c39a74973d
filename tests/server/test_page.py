import re
import threading
import zipfile

import av
import pytest
import stamped
from browsing import (
    PHONE,
    click_the_videos_own_control,
    downloaded,
    fits_the_width,
    focus_is_in_view,
    frame_at,
    pause_at,
    playing_from,
)
from coloured import colour_of, film, picture
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect
from pypdf import PdfReader

from vidsift import Index
from vidsift.words.cue import Cue
from vidsift.words.subtitle_writer import to_srt

LONG_NAME = "Introduction to the birds of our rivers and lakes, part 12.mp4"


@pytest.fixture(scope="session")
def course(model, tmp_path_factory):
    """Two talks of one name. Each says a sentence every 20 s, for 2 s."""
    home = tmp_path_factory.mktemp("course")
    for year, colour in [(2023, "red"), (2024, "blue")]:
        talk = film(home / f"videos/{year}/{LONG_NAME}", colour, 400, rate=1)
        cues = [Cue(20 * n, 20 * n + 2, f"Heron number {n} of {year}.") for n in range(20)]
        talk.with_suffix(".srt").write_text(to_srt(cues))
    Index(home / "index", **model).add(home / "videos", kinds="seen,said", workers=1)
    return home / "index"


def test_a_query_has_an_address_and_plays_beside_its_speech(page, site):
    page.goto(site.url)
    expect(page.locator(".name")).to_have_text(["<b>#1 100%?.mp4", "walk.mp4"])
    page.get_by_role("searchbox").fill("kingfisher")
    expect(page.locator(".card mark")).to_have_text("kingfisher")
    page.get_by_label("Seen").check()
    expect(page.locator(".card mark")).to_have_count(0)
    page.go_back()
    page.locator(".card:has(mark)").click()
    for _ in range(2):
        source, start = playing_from(page)
        assert (source.endswith("/file"), 4.9 <= start <= 7) == (True, True)
        expect(page.locator("#cues [aria-current]")).to_contain_text("<img src=x")
        expect(page.locator("#pages button")).to_have_count(2)
        page.reload()
    playing_from(page)
    page.locator("video").evaluate("video => video.playbackRate = 0")
    page.locator("#cues").get_by_text("Good morning.").click()
    expect(page.locator("#pages [aria-current]")).to_have_text("0:00Good morning.")
    expect(page.locator("video")).to_be_focused()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("searchbox")).to_have_value("kingfisher")
    assert page.title() == "kingfisher · <i>library · vidsift"
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(page.locator("#status")).to_contain_text("2 videos")


def test_the_keyboard_finds_plays_and_saves_on_a_phone(page, site):
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    expect(page.locator(".card")).to_have_count(2)
    page.keyboard.type("green\n")
    expect(page.locator("#status")).to_contain_text("1 good hit in 1 video")
    assert fits_the_width(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    playing_from(page)
    assert (focus_is_in_view(page), fits_the_width(page)) == (True, True)
    page.keyboard.press("Space")
    expect(page.locator("video")).to_have_js_property("paused", True)
    for time, key in [(3, "i"), (5, "o")]:
        page.locator("video").evaluate("(video, time) => video.currentTime = time", time)
        page.keyboard.press(key)
    page.keyboard.press("s")
    with av.open(downloaded(page, "walk_00h00m03.000s-00h00m05.000s.mp4")) as clip:
        assert [colour_of(f.to_image()) for f in clip.decode()] == ["green"] * 2 + ["red"] * 2
    page.keyboard.press("n")
    expect(page.locator("#playing")).to_contain_text("Hit 2,")
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{site.url}/?q=green")
    expect(page.locator(".card").nth(1)).to_be_focused()
    assert focus_is_in_view(page)


def test_a_dropped_picture_is_a_query_that_survives_a_reload(page, site, tmp_path):
    page.goto(site.url)
    picture("green").save(path := tmp_path / "a.png")
    page.evaluate(
        """(bytes) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.png"));
          document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        list(path.read_bytes()),
    )
    expect(page).to_have_url(re.compile("like="))
    page.reload()
    expect(page.locator(".card").first).to_contain_text("walk.mp4")
    page.get_by_label("Video to search").select_option(index=1)
    expect(page.get_by_title("walk.mp4")).to_have_count(0)
    path.write_text("no picture")
    page.locator("#file").set_input_files(path)
    expect(page.locator("#status")).to_contain_text("not a whole picture")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hevc.mp4", {"codec": stamped.X265, "sound_seconds": 5}),
        ("prores.mov", {"codec": ("prores", {}), "pixels": "yuv422p10le"}),
        ("late.mp4", {"offset": 50}),
    ],
)
def test_what_a_browser_cannot_play_is_converted_on_the_same_clock(
    model, page, serve, tmp_path, name, options
):
    video = stamped.write(tmp_path / name, numbers=range(105), **options)
    (index := Index(tmp_path / "index", **model)).add(video, kinds="seen")
    page.goto(f"{serve(tmp_path / 'index').url}/?play={index.list_videos()[0].id}&t=9.25")
    source, start = playing_from(page)
    assert start == pytest.approx(9.25, abs=0.1)
    assert source.startswith("blob:") or "hevc" in name  # Some browsers play that themselves.
    expect(page.locator("video")).to_have_js_property("ended", True)  # so it crossed a join
    assert [stamped.number_of(frame_at(page, t)) for t in (3.15, 6.45)] == [31, 64]
    has_sound = page.locator("video").evaluate(
        "v => v.mozHasAudio ?? v.webkitAudioDecodedByteCount > 0"
    )
    assert has_sound == ("sound_seconds" in options)


def test_a_file_whose_clock_starts_a_little_late_plays_at_the_frame(model, page, serve, tmp_path):
    video = stamped.write(tmp_path / "a.mp4", offset=3)
    (index := Index(tmp_path / "index", **model)).add(video, kinds="seen")
    page.goto(f"{serve(tmp_path / 'index').url}/?play={index.list_videos()[0].id}&t=2.05")
    source, start = playing_from(page)
    assert (source.endswith("/file"), stamped.number_of(frame_at(page, start))) == (True, 20)


def test_a_video_indexed_meanwhile_appears_and_one_that_is_away_says_so(
    model, page, serve, tmp_path
):
    index = Index(tmp_path / "index", **model)
    page.clock.install()
    page.goto(serve(tmp_path / "index").url)
    expect(page.locator("#status")).to_contain_text("empty")
    index.add(video := film(tmp_path / "new.mp4", "blue", 3), kinds="seen")
    page.clock.fast_forward(60_000)
    expect(page.locator(".name")).to_have_text("new.mp4")
    video.unlink()
    page.locator(".card").click()
    expect(page.get_by_role("alert")).to_contain_text("not where it was indexed")
    expect(page.locator("video")).to_be_hidden()
    assert page.locator("#pages img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 96


def test_the_page_says_first_that_nothing_matches_well(page, site, tmp_path):
    page.goto(f"{site.url}/?q=zeppelin&in=seen")
    expect(page.locator("#status")).to_contain_text("Nothing matches well")
    expect(page.locator("#cards > li").first).to_contain_text("Weak hits")
    page.get_by_role("searchbox").fill("green")
    expect(page.locator("#status")).to_have_text("1 good hit in 1 video")
    expect(page.locator("#cards > li").nth(1)).to_contain_text("Weak hits")
    Image.new("RGB", (96, 64), "grey").save(tmp_path / "unrelated.png")
    page.locator("#file").set_input_files(tmp_path / "unrelated.png")
    expect(page.locator("#status")).to_contain_text("Nothing matches well")


def test_a_picture_and_the_chosen_kind_agree(page, site, tmp_path):
    page.goto(f"{site.url}/?q=kingfisher&in=said")
    expect(page.locator(".card .said")).to_have_count(1)
    picture("green").save(tmp_path / "a.png")
    page.locator("#file").set_input_files(tmp_path / "a.png")
    expect(page.locator(".card .seen").first).to_be_visible()
    expect(page.get_by_label("Seen")).to_be_checked()
    assert ("in=" in page.url, page.locator(".card .said").count()) == (False, 0)
    page.get_by_role("searchbox").fill("kingfisher")
    expect(page.locator(".card .said")).to_have_count(1)
    expect(page.get_by_label("All", exact=True)).to_be_checked()


def test_search_this_video_takes_the_next_letters(page, site):
    page.goto(f"{site.url}/?q=kingfisher")
    for typed in ("is morning", "sop"):  # The second time, that video is chosen already.
        page.locator(".card").first.click()
        playing_from(page)
        page.get_by_text("Search this video").click()
        page.keyboard.type(typed)
        expect(page.get_by_role("searchbox")).to_have_value(typed)
        expect(page).to_have_url(re.compile(rf"\?q={typed.split()[0]}[^&]*&video=\w+$"))
        expect(page.locator("#cards")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#downloads li")).to_have_count(0)


def test_hits_are_counted_only_once_all_show_and_more_adds_no_better_one(course, page, serve):
    page.set_viewport_size(PHONE)
    page.goto(f"{serve(course).url}/?q=heron&in=said")
    expect(page.locator(".card")).to_have_count(24)
    expect(page.locator("#status")).to_have_text("The best hits first")
    first = page.locator(".card").all_inner_texts()
    page.locator(".card").last.click()
    page.keyboard.press("n")  # It gets more by itself.
    expect(page.locator("#playing")).to_contain_text("Hit 25,")
    expect(page.locator("#status")).to_have_text("40 good hits in 2 videos")
    assert page.locator(".card").all_inner_texts()[:24] == first
    names = {f"{year}/{LONG_NAME}" for year in (2023, 2024)}
    assert set(page.locator(".name").all_inner_texts()) == names
    is_whole = "n => n.scrollWidth <= n.clientWidth && n.scrollHeight <= n.clientHeight + 2"
    assert (page.locator(".name").first.evaluate(is_whole), fits_the_width(page)) == (True, True)


def test_each_search_and_each_opened_hit_is_one_step_back(page, site):
    page.goto(site.url)
    for query in ("green", "red"):
        page.get_by_role("searchbox").select_text()
        for count, letter in enumerate(query, 1):
            page.keyboard.type(letter)
            if count in (2, len(query)):
                expect(page).to_have_url(f"{site.url}/?q={query[:count]}")
    expect(page.locator("#status")).to_contain_text("in 2 videos")
    page.locator(".card").first.click()
    page.keyboard.press("n")
    expect(page.locator("#playing")).to_contain_text("Hit 2,")
    page.evaluate("history.back()")
    expect(page.locator("#playing")).to_contain_text("Hit 1,")
    for query in ("red", "green", ""):
        page.evaluate("history.back()")
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(page.get_by_role("searchbox")).to_have_value(query)


def test_the_address_has_the_time_that_is_playing(course, page, serve):
    page.goto(f"{serve(course).url}/?q=%22number+3+of+2023%22")
    page.locator(".card").first.click()
    playing_from(page)
    expect(page).to_have_url(re.compile(r"&t=(6[1-9]|[7-9]\d)$"))
    click_the_videos_own_control(page, 0.5)
    page.keyboard.press("i")  # The browser's control must not keep the keys.
    expect(page.locator("#from")).not_to_have_text("In 1:00.0")
    pause_at(page, 333.25)
    expect(page).to_have_url(re.compile("&t=333.25"))
    page.reload()
    assert playing_from(page)[1] == pytest.approx(333.25, abs=0.1)
    expect(page.locator("#playing")).to_contain_text("Hit 1, 1:00.0")


def test_the_speech_follows_the_video(course, page, serve):
    page.set_viewport_size(PHONE)
    page.goto(f"{serve(course).url}/?q=%22number+3+of+2023%22")
    page.locator(".card").first.click()
    playing_from(page)
    cues, marked = page.locator("#cues button"), page.locator("#cues [aria-current]")
    cues.nth(4).click()  # As after a tap, the pointer stays over the list.
    page.get_by_role("dialog").evaluate("d => d.scrollTo(0, 0)")  # The driver may have scrolled it.
    pause_at(page, 90)
    expect(marked).to_have_count(0)
    pause_at(page, 341)
    expect(marked).to_contain_text("number 17")
    expect(marked).to_be_in_viewport()
    expect(page.locator("video")).to_be_in_viewport(ratio=1)
    marked.focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(marked).to_contain_text("number 16")
    expect(cues.nth(16)).to_be_focused()
    page.keyboard.press("Space")
    expect(page.locator("video")).to_have_js_property("paused", True)
    pause_at(page, 41)
    expect(cues.nth(2)).to_be_focused()


def test_a_clip_that_is_being_cut_keeps_its_name_beside_another_hit(page, site, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setattr("vidsift.server.media.write_clip", lambda *_: may_end.wait(60))
    page.goto(f"{site.url}/?q=green")
    page.locator(".card").first.click()
    page.get_by_text("Save clip").click()
    progress = page.locator("#downloads li")
    for key in ("n", "Escape"):
        page.keyboard.press(key)
        expect(progress).to_have_text("Making the clip 0:00.0 to 0:04.0 of walk.mp4…")
        expect(progress).to_be_in_viewport()
    may_end.set()
    expect(progress).to_have_text("Saved the clip 0:00.0 to 0:04.0 of walk.mp4")


@pytest.mark.parametrize("name", ["played.mp4", "converted.mkv", "played.wav", "converted.aiff"])
def test_sound_without_a_picture_plays_and_is_cut_to_its_end(model, page, serve, tmp_path, name):
    path = tmp_path / name
    if has_picture := name.endswith((".mp4", ".mkv")):
        film(path, "red", 2, sound_seconds=8)
    else:
        with av.open(path, "w") as file:
            stamped.write_silence(file, file.add_stream(file.default_audio_codec, 32000), 8)
    path.with_suffix(".srt").write_text(to_srt([Cue(6.5, 7.5, "A kingfisher.")]))
    Index(tmp_path / "index", **model).add(path, kinds="seen,said")
    page.goto(f"{serve(tmp_path / 'index').url}/?q=kingfisher")
    card = page.locator(".card").first
    expect(card.locator(".still")).to_have_text("0:06" if has_picture else "♪ Sound only0:06")
    card.click()
    source, start = playing_from(page)
    assert (source.endswith("/file"), start) == ("played" in name, pytest.approx(6.5, abs=0.1))
    expect(page.locator("video")).to_have_js_property("ended", True)
    page.keyboard.press("o")
    page.keyboard.press("s")
    end = page.inner_text("#to").removeprefix("Out 0:0")
    assert float(end) == pytest.approx(8, abs=0.1)
    with av.open(downloaded(page, f"{path.stem}_*.{'mp4' if has_picture else 'm4a'}")) as clip:
        assert clip.duration / 1e6 == pytest.approx(1.5, abs=0.1)
        assert (len(clip.streams.video), len(clip.streams.audio)) == (has_picture, 1)


def test_the_player_shows_titled_pages_and_gives_their_notes(model, page, serve, tmp_path):
    slides = []
    for title, colour in [("River birds", "white"), ("Lake fish", "yellow")]:
        slides.append(Image.new("RGB", (640, 360), colour))
        ImageDraw.Draw(slides[-1]).text((40, 30), title, "black", ImageFont.load_default(48))
    talk = tmp_path / "talk.mp4"
    stamped.write(talk, stamped.X264, range(12), picture=lambda n: slides[n // 6], rate=1)
    talk.with_suffix(".vtt").write_text("WEBVTT\n\n00:07.000 --> 00:09.000\n<v Ada>A pike.\n")
    (index := Index(tmp_path / "index", **model)).add(talk)
    page.goto(f"{serve(tmp_path / 'index').url}/?play={index.list_videos()[0].id}")
    expect(page.locator("#pages .title")).to_have_text(["River birds", "Lake fish"])
    page.get_by_role("button", name="Markdown").click()
    with zipfile.ZipFile(downloaded(page, "talk.zip")) as files:
        notes = files.read("talk.md").decode()
        linked = re.findall(r"!\[.*?]\((.*?)\)", notes)
        assert (len(linked), set(linked) <= set(files.namelist())) == (2, True)
    assert re.search(r"(?s)River birds.*Lake fish.*A pike", notes)
    assert (tmp_path.name in notes, "(talk.mp4#t=7)" in notes) == (False, True)
    page.get_by_role("button", name="PDF").click()
    assert "Lake fish" in "".join(
        p.extract_text() for p in PdfReader(downloaded(page, "talk.pdf")).pages
    )
