import re
import shutil
from fractions import Fraction

import av
import pytest
import stamped
from browsing import (
    MARKUP,
    PHONE,
    click_the_videos_own_control,
    fits_the_width,
    focus_is_in_view,
    frame_at,
    pause_at,
    playing_from,
)
from coloured import colour_of, film, picture
from PIL import Image
from playwright.sync_api import expect


def test_a_click_plays_the_video_from_the_hit(cli, flags, page, story, tmp_path):
    (home := tmp_path / "home").mkdir()
    video = shutil.copy(story, home / "<b>#1 100%?.mp4")
    cli("index", video, "-o", home / "index", "--in", "seen", *flags)
    call = "search", f"blue {MARKUP}", home / "index", "-o", home / "out", "--clips", "--json"
    best = cli(*call).records[0]
    home = home.rename(tmp_path / "moved")
    page.goto((home / "out/search.html").as_uri())
    assert (page.inner_text("h1"), page.title()) == (f"blue {MARKUP}", "vidsift search")
    assert video.name in page.locator(".card").first.inner_text()
    for image in page.locator(".card img").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") == 96

    def click():
        page.goto("about:blank")
        page.goto((home / "out/search.html").as_uri())
        page.locator(".card").first.click()
        return page

    source, start = playing_from(click())
    assert ("100%25" in source, start) == (True, pytest.approx(best["time"], abs=0.1))
    (home / video.name).write_text("a format that browsers lack")
    source, start = playing_from(click())
    assert source.endswith("hit-01.mp4")
    assert start == pytest.approx(best["time"] - best["start"], abs=0.1)
    (home / "out/hit-01.mp4").unlink()
    expect(click().get_by_role("alert")).to_contain_text("This browser cannot play")
    (home / video.name).unlink()
    expect(click().get_by_role("alert")).to_contain_text("The video is missing")
    expect(page.locator("video")).to_be_hidden()


def test_the_keyboard_plays_a_late_starting_video_on_a_phone(cli, flags, page, tmp_path):
    video = film(tmp_path / "late.mp4", "red", 4, "green", 2, "blue", 30, offset=20)
    cli("search", "green", video, "-o", tmp_path / "out", "--in", "seen", *flags)
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "out/search.html").as_uri())
    page.evaluate("addEventListener('seeking', (e) => window.sought = e.target.currentTime, true)")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    playing_from(page)
    assert (focus_is_in_view(page), fits_the_width(page)) == (True, True)
    page.keyboard.press("Space")
    expect(page.locator("video")).to_have_js_property("paused", True)
    assert colour_of(frame_at(page, page.evaluate("sought"))) == "green"
    page.keyboard.press("n")
    page.keyboard.press("Escape")
    expect(page.locator(".card").nth(1)).to_be_focused()


def test_a_video_that_needs_its_first_packet_plays_from_a_later_one(cli, flags, page, tmp_path):
    """As with old versions of x264, only that packet tells how the others are decoded."""
    scenes = "red", 12, "green", 8
    true = film(tmp_path / "true.h264", *scenes)
    other = stamped.write(
        tmp_path / "other.mp4", ("libx264", {}), [0], picture=lambda _: picture("red")
    )
    with av.open(true) as raw, av.open(other) as wrong, av.open(tmp_path / "a.mp4", "w") as new:
        stream = new.add_stream_from_template(wrong.streams.video[0])
        for number, data in enumerate(packet for packet in raw.demux() if packet.size):
            units = re.split(b"\0?\0\0\1", bytes(data))[1:]
            kept = [unit for unit in units if number == 0 or unit[0] & 31 < 6]
            packet = av.Packet(b"".join(len(unit).to_bytes(4) + unit for unit in kept))
            packet.stream, packet.time_base, packet.is_keyframe = (
                stream,
                Fraction(1, 2),
                data.is_keyframe,
            )
            packet.pts, packet.dts, packet.duration = number, number, 1
            new.mux(packet)
    cli("search", "green", tmp_path / "a.mp4", "-o", tmp_path / "out", "--in", "seen", *flags)
    page.goto((tmp_path / "out/search.html").as_uri())
    page.locator(".card").first.click()
    _, start = playing_from(page)
    assert (start >= 12, colour_of(frame_at(page, start))) == (True, "green")


@pytest.mark.parametrize("state", ["away", "stale"])
def test_a_hit_without_its_file_shows_its_words_and_thumbnail(cli, flags, page, tmp_path, state):
    video = film(tmp_path / "a.mp4", "red", 4, "blue", 4)
    cue = "WEBVTT\n\n00:05.000 --> 00:07.000\n🙂 a &lt;b&gt; kingfisher dives\n"
    video.with_suffix(".vtt").write_text(cue, "utf-8")
    cli("index", video, "-o", tmp_path / "index", "--in", "seen,said", *flags)
    video.unlink() if state == "away" else film(video, "green", 9)
    result = cli("search", "kingfisher", tmp_path / "index", "-o", tmp_path / "out", "--json")
    assert colour_of(Image.open(result.records[0]["path"])) == "blue"
    page.goto((tmp_path / "out/search.html").as_uri())
    card = page.locator(".card").first
    expect(card.locator(".words")).to_have_text("🙂 a <b> kingfisher dives")
    assert card.locator(".tag, mark").all_inner_texts() == ["said", state, "kingfisher"]
    card.click()
    expect(page.get_by_role("alert")).to_contain_text("was indexed")


def test_each_opened_hit_is_a_step_with_the_time_that_is_playing(cli, flags, page, tmp_path):
    for year, colour in [(2023, "green"), (2024, "blue")]:
        film(tmp_path / f"in/{year}/talk.mp4", "red", 200, colour, 20, rate=1)
    cli("search", "red", tmp_path / "in", "-o", tmp_path / "out", "--in", "seen", *flags)
    page.goto((tmp_path / "out/search.html").as_uri())
    assert set(page.locator(".name").all_inner_texts()) == {"2023/talk.mp4", "2024/talk.mp4"}
    expect(page.locator("#warning")).to_be_hidden()
    page.locator(".card").first.click()
    playing_from(page)
    click_the_videos_own_control(page, 0.6)
    page.keyboard.press("n")
    expect(page.locator("#playing")).to_contain_text("Hit 2,")
    playing_from(page)
    pause_at(page, 33.5)
    expect(page).to_have_url(re.compile("#play=2&t=33.5$"))
    page.reload()
    assert playing_from(page)[1] == pytest.approx(33.5, abs=0.1)
    page.evaluate("history.back()")
    expect(page.locator("#playing")).to_contain_text("Hit 1,")
    page.evaluate("history.back()")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".card").first).to_be_focused()


def test_the_page_says_first_that_nothing_matches_well(cli, flags, page, story, tmp_path):
    cli("search", "zeppelin", story, "-o", tmp_path, "--in", "seen", *flags)
    page.goto((tmp_path / "search.html").as_uri())
    assert re.match(r"Nothing matches well.\s+Weak hits", page.inner_text("main"))
