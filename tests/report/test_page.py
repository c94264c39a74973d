import pytest
from browsing import MARKUP, PHONE, fits_the_width, focus_is_in_view
from chat import says
from coloured import film
from playwright.sync_api import expect

from vidsift.corpus.done import JournalEntry
from vidsift.corpus.journal import Journal
from vidsift.corpus.store import open_store
from vidsift.storage import Folder


@pytest.fixture
def open_report(cli, page):
    def open_(folder):
        page.goto(f"file://{cli('report', folder).out.strip()}")
        return page

    return open_


def test_frames_curve_and_caption_show_and_text_stays_text(
    cli, open_report, server, videos, tmp_path
):
    (videos / "a.mp4").rename(videos / "<b>#1 100%?.mp4")
    server.then = says(MARKUP)
    cli("caption", videos, *server.options, "--workers", 1, "-o", tmp_path / "out")
    page = open_report((tmp_path / "out").rename(tmp_path / "moved"))
    card = page.locator("article").first
    assert "<b>#1 100%?.mp4" in card.locator("h2").inner_text()
    assert (card.locator(".caption").inner_text(), page.title()) == (MARKUP, "vidsift caption")
    assert (card.locator("circle").count(), card.locator("polyline").count()) == (2, 1)
    for image in card.locator("img").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") == 320
    page.get_by_label("Failures").check()
    failure = page.locator("article").inner_text()
    assert "broken.mp4" in failure
    assert failure.endswith("\nFailed: not a video: it is text")


def test_ten_thousand_videos_are_paged_and_searched(open_report, tmp_path):
    labels = [[{"label": f"class {n}", "score": 0.5}] for n in range(100)]
    records = [{"source": f"v{n:05}.mp4", "labels": labels[n % 100]} for n in range(10_000)]
    with open_store(folder := Folder(str(tmp_path)), {"command": "classify"}):
        Journal(folder).replace_all(lambda: (JournalEntry(r["source"], r) for r in records))
    page = open_report(tmp_path)
    assert (page.locator("article").count(), page.inner_text("#pages")) == (25, "of 400")
    page.get_by_text("Next").click()
    assert page.locator("h2").first.inner_text() == "v00025.mp4"
    page.get_by_label("Search").fill("V099 class")
    assert page.inner_text("#summary").startswith("100 of 10000 videos")
    page.get_by_text("Next").click()
    page.reload()
    assert page.locator("h2").first.inner_text() == "v09925.mp4"


def test_all_frames_show_on_a_phone_and_back_keeps_the_filter(cli, open_report, page, videos):
    cli("select", videos, "-k", 23, "--selector", "uniform", "--workers", 1, "-o", videos / "out")
    page.set_viewport_size(PHONE)
    open_report(videos / "out").get_by_label("Search").fill("b.mov")
    assert (page.locator("figure").count(), fits_the_width(page)) == (23, True)
    assert page.locator(".frames").evaluate("strip => strip.scrollWidth <= strip.clientWidth")
    assert page.locator(".curve text").first.bounding_box()["height"] >= 12
    page.locator("figure a").last.focus()
    for _ in range(22):
        page.keyboard.press("Shift+Tab")
        assert focus_is_in_view(page)
    page.keyboard.press("Enter")
    page.wait_for_url("**/*.jpg")
    page.go_back()
    expect(page.locator("article")).to_have_count(1)
    expect(page.get_by_label("Search")).to_have_value("b.mov")


@pytest.mark.parametrize(("command", "part"), [("transcribe", ".line"), ("notes", ".note")])
def test_the_filter_finds_and_marks_what_was_said(cli, open_report, tmp_path, command, part):
    for name, last in [("a", "Grüße vom Café"), ("b", "Goodbye")]:
        video = film(tmp_path / f"in/{name}.mp4", "red", 10, "blue", 10)
        lines = [*(f"Line {n}." for n in range(18)), last]
        cues = (f"\n00:{n:02}.000 --> 00:{n:02}.900\n{line}\n" for n, line in enumerate(lines))
        video.with_suffix(".vtt").write_text("WEBVTT\n" + "".join(cues), "utf-8")
    cli(command, tmp_path / "in", "--workers", 1, "-o", tmp_path / "out")
    page = open_report(tmp_path / "out")
    for more in page.locator("summary").all():
        more.click()
    expect(page.get_by_text("Goodbye")).to_be_visible()
    page.get_by_label("Search").fill("GRUSSE cafe")
    assert (page.locator("article").count(), page.locator(part).count()) == (1, 1)
    assert page.locator(f"{part} mark").all_inner_texts() == ["Grüße", "Café"]
    widths = "images => Promise.all(images.map((i) => i.decode().then(() => i.naturalWidth)))"
    assert page.locator("img").evaluate_all(widths) == [96] * (command == "notes")


def test_another_folder_or_the_users_own_page_is_refused(cli, plain, tmp_path):
    assert cli("report", tmp_path).status == 2
    cli("select", plain, "-o", tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert (cli("report", tmp_path).status, (tmp_path / "report.html").read_text()) == (2, "mine")


def test_an_edited_report_is_never_lost(cli, tmp_path):
    film(tmp_path / "in/a.mp4", "red", 2)
    select = "select", tmp_path / "in", "-k", 1, "--workers", 1, "-o", (out := tmp_path / "out")
    cli(*select)
    cli("report", out)
    (out / "report.html").write_text("mine")
    cli("report", out)
    assert (out / "report.html").read_text() == "mine"
    film(tmp_path / "in/b.mp4", "blue", 2)
    cli(*select)
    cli("report", out)
    assert "b.mp4" in (out / "report.html").read_text()
    assert [path.read_text() for path in out.glob("report*")].count("mine") == 1
