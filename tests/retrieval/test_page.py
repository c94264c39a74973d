import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img src=x onerror=document.title='ran'>"


@pytest.mark.skipif(not BROWSER and not os.environ.get("VIDSIFT_TEST_ALL"), reason="needs Chromium")
def test_a_click_plays_the_video_from_the_hit(cli, flags, story, tmp_path):
    (home := tmp_path / "home").mkdir()
    video = shutil.copy(story, home / "<b>#1 100%?.mp4")
    cli("index", video, "-o", home / "index", *flags)
    call = "search", f"blue {MARKUP}", home / "index", "-o", home / "out", "--clips", "--json"
    best = cli(*call).records[0]
    home = home.rename(tmp_path / "moved")
    with sync_playwright() as playwright:
        page, problems = playwright.chromium.launch(executable_path=BROWSER).new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.goto((home / "out/search.html").as_uri())
        assert (page.inner_text("h1"), page.title()) == (f"blue {MARKUP}", "vidsift search")
        assert video.name in page.locator("figcaption").first.inner_text()
        for image in page.locator("figure img").all():
            assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") == 96

        def click_and_play():
            page.reload()
            page.locator("figure button").first.click()
            return page.locator("video").evaluate(
                """video => new Promise((played) => {
                  const look = () => video.played.length && !video.paused
                    ? played([video.currentSrc, video.played.start(0)]) : setTimeout(look, 20);
                  setTimeout(() => played(["", -1]), 30000);
                  look();
                })"""
            )

        source, start = click_and_play()
        assert ("100%25" in source, start) == (True, pytest.approx(best["time"], abs=0.1))
        (home / video.name).write_text("a format that browsers lack")
        source, start = click_and_play()
        assert source.endswith("hit-01.mp4")
        assert start == pytest.approx(best["time"] - best["start"], abs=0.1)
        (home / "out/hit-01.mp4").unlink()
        page.reload()
        page.locator("figure button").first.click()
        page.get_by_text("cannot open the video").wait_for()
    assert problems == []
