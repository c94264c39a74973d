"""Real Chromium, for the tests of the three pages."""

import io
import os
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img src=x onerror=document.title='ran'>"
PHONE = {"width": 390, "height": 760}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not BROWSER and not os.environ.get("VIDSIFT_TEST_ALL"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def page(browser):
    """The test fails if the page throws, breaks its own policy or asks another host."""
    page, problems = browser.new_page(), []
    own = "file:", "data:", "blob:", "http://127.0.0.1:"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
    page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
    yield page
    page.close()
    assert problems == []


def playing_from(page):
    """Wait until the video plays, and return its address and where it began."""
    return page.locator("video").evaluate(
        """video => new Promise((played, failed) => {
          const look = () => video.played.length
            ? played([video.currentSrc, video.played.start(0)]) : setTimeout(look, 20);
          setTimeout(() => failed(Error(document.getElementById("problem").textContent)), 30000);
          look();
        })"""
    )


def frame_at(page, time):
    """Pause the video at a time of its own clock, and return what the screen shows."""
    video = page.locator("video")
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
    return Image.open(io.BytesIO(video.screenshot())).convert("RGB")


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
