"""Real Chromium and Firefox, for the tests of the three pages."""

import io
import os
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

BROWSERS = {
    "chromium": shutil.which("chromium") or shutil.which("google-chrome"),
    "firefox": shutil.which("firefox-esr") or shutil.which("firefox"),
}
_OPTIONS = {
    "chromium": {"args": ["--autoplay-policy=no-user-gesture-required"]},
    "firefox": {
        "channel": "moz-firefox",  # Mozilla's own build, driven by WebDriver BiDi
        "firefox_user_prefs": {
            "media.cubeb.force_mock_context": True,  # A sound file needs a device to play on.
            "browser.download.always_ask_before_handling_new_types": False,
            "browser.download.alwaysOpenPanel": False,  # It would take the focus.
            "browser.sessionhistory.max_total_viewers": 0,  # The driver misses cached pages.
            "browser.download.useDownloadDir": True,
        },
    },
}
MARKUP = "</script><img src=x onerror=document.title='ran'>"
PHONE = {"width": 390, "height": 760}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    name, path = request.param, BROWSERS[request.param]
    if not path and not os.environ.get("VIDSIFT_TEST_ALL"):
        pytest.skip(f"needs {name}")
    downloads = tmp_path_factory.mktemp("downloads")
    with sync_playwright() as playwright:
        options = {"executable_path": path, "downloads_path": downloads, **_OPTIONS[name]}
        browser = playwright[name].launch(**options)
        browser.downloads = downloads
        yield browser


@pytest.fixture
def page(browser):
    """The test fails if the page throws, breaks its own policy or asks another host."""
    page, problems = browser.new_page(), []
    own = "file:", "data:", "blob:", "http://127.0.0.1:"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
    page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
    page.on("download", lambda file: file.save_as(browser.downloads / file.suggested_filename))
    page.downloads, page.was_shot = browser.downloads, False
    yield page
    page.close()
    # To take a screenshot in Firefox, the driver itself adds a style sheet.
    problems = [p for p in problems if not (page.was_shot and "style-src-elem" in str(p))]
    assert not problems, problems


def playing_from(page):
    """Wait until the video plays, and return its address and where it began."""
    return page.locator("video").evaluate(
        """video => new Promise((played, failed) => {
          // Where a file starts late, Chromium counts the way to its start as played.
          const look = () => {
            const ranges = video.played, last = ranges.length - 1;
            const plays = last >= 0 && !video.seeking && (!video.paused || video.ended);
            if (plays) played([video.currentSrc, ranges.start(last)]);
            else setTimeout(look, 20);
          };
          setTimeout(() => failed(Error(document.getElementById("problem").textContent)), 30000);
          look();
        })"""
    )


def frame_at(page, time):
    """Pause the video at a time of its own clock, and return what the screen shows."""
    video, page.was_shot = page.locator("video"), True
    video.evaluate(
        """(video, time) => new Promise((shown) => {
          video.pause();
          video.controls = false;
          video.style.cssText = "width: 320px; aspect-ratio: auto";
          video.addEventListener("seeked", () => setTimeout(shown, 100), { once: true });
          video.currentTime = time;
        })""",
        time,
    )
    return Image.open(io.BytesIO(video.screenshot(caret="initial"))).convert("RGB")


def downloaded(page, pattern):
    """Wait for the file itself, since Firefox tells its driver of no download."""
    for _ in range(600):
        found = [path for path in page.downloads.glob(pattern) if path.stat().st_size]
        page.wait_for_timeout(100)
        if found and not list(page.downloads.glob("*.part")):
            return found[0]
    pytest.fail(f"{pattern} is not among {os.listdir(page.downloads)}")


def pause_at(page, time):
    page.locator("video").evaluate(
        """(video, time) => new Promise((sought) => {
          video.pause();
          video.addEventListener("seeked", () => sought(), { once: true });
          video.currentTime = time;
        })""",
        time,
    )


def click_the_videos_own_control(page, share):
    """Click so far along the browser's time line."""
    box = page.locator("video").bounding_box()
    place = box["x"] + share * box["width"], box["y"] + box["height"] - 21
    page.locator("video").evaluate(
        "video => void (window.sought = new Promise((done) => video.onseeked = () => done()))"
    )
    page.mouse.move(*place, steps=3)
    page.mouse.click(*place)
    page.evaluate("sought")


def focus_is_in_view(page):
    """It is neither off the screen nor under something else."""
    return page.evaluate(
        """() => {
          const focused = document.activeElement, box = focused.getBoundingClientRect();
          return focused !== document.body && [box.top + 4, box.bottom - 4].every(
            (y) => focused.contains(document.elementFromPoint(box.left + box.width / 2, y)));
        }"""
    )


def fits_the_width(page):
    return page.evaluate(
        """[document.documentElement, ...document.querySelectorAll("dialog[open]")].every(
          (each) => each.scrollWidth <= each.clientWidth)"""
    )
