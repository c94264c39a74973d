import os
import shutil

import pytest
from chat import says
from playwright.sync_api import sync_playwright

from vidsift.corpus.journal import Entry, Journal
from vidsift.corpus.store import open_store
from vidsift.storage import Folder

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img src=x onerror=document.title='ran'>"

pytestmark = pytest.mark.skipif(
    not BROWSER and not os.environ.get("VIDSIFT_TEST_ALL"), reason="needs Chromium"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def open_report(cli, browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))

    def open_(folder):
        page.goto(f"file://{cli('report', folder).out.strip()}")
        return page

    yield open_
    page.close()
    assert problems == []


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
    assert "broken.mp4" in page.locator("article").inner_text()


def test_ten_thousand_videos_are_paged_and_searched(open_report, tmp_path):
    labels = [[{"label": f"class {n}", "score": 0.5}] for n in range(100)]
    records = ({"source": f"v{n:05}.mp4", "labels": labels[n % 100]} for n in range(10_000))
    with open_store(folder := Folder(str(tmp_path)), {"command": "classify"}):
        Journal(folder).replace_all(Entry(record["source"], record) for record in records)
    page = open_report(tmp_path)
    assert (page.locator("article").count(), page.inner_text("#pages")) == (25, "of 400")
    page.get_by_text("Next").click()
    assert page.locator("h2").first.inner_text() == "v00025.mp4"
    page.get_by_label("Search").fill("V099 class")
    assert page.inner_text("#summary").startswith("100 of 10000 videos")


def test_another_folder_or_the_users_own_page_is_refused(cli, plain, tmp_path):
    assert cli("report", tmp_path).status == 2
    cli("select", plain, "-o", tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert (cli("report", tmp_path).status, (tmp_path / "report.html").read_text()) == (2, "mine")
