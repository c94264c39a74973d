import re

import av
import pytest
import stamped
from browsing import PHONE, fits_the_width, focus_is_in_view, frame_at, playing_from
from coloured import colour_of, film, picture
from playwright.sync_api import expect

from vidsift import Index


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
        expect(page.locator("#scenes button")).to_have_count(2)
        page.reload()
    playing_from(page)
    page.locator("video").evaluate("video => video.playbackRate = 0")
    page.get_by_text("Good morning.").click()
    expect(page.locator("#scenes [aria-current]")).to_have_text("0:00")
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
    expect(page.locator("#status")).to_contain_text("1 hit in 1 video")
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
    with page.expect_download() as download:
        page.keyboard.press("s")
    assert download.value.suggested_filename == "walk_00h00m03.000s-00h00m05.000s.mp4"
    with av.open(str(download.value.path())) as clip:
        assert [colour_of(f.to_image()) for f in clip.decode()] == ["green"] * 2 + ["red"] * 2
    page.keyboard.press("n")
    expect(page.locator("#playing")).to_contain_text("Hit 2 of")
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
    assert (source[:5], start) == ("blob:", pytest.approx(9.25, abs=0.1))
    expect(page.locator("video")).to_have_js_property("ended", True)  # so it crossed a join
    assert [stamped.number_of(frame_at(page, t)) for t in (3.15, 6.45)] == [31, 64]
    has_sound = page.locator("video").evaluate("video => video.webkitAudioDecodedByteCount > 0")
    assert has_sound == ("sound_seconds" in options)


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
    assert page.locator("#scenes img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 96
