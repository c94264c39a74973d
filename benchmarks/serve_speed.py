"""Time a query on the served page, in Chromium: from Enter until its hits are on the screen.

    python benchmarks/serve_speed.py FOLDER [--hours 100]

The folder gets an index of made-up rows unless it has one. Every query is new to the server, and
goes through the text tower.
"""

import argparse
import os
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
from playwright.sync_api import sync_playwright

SUBJECTS = "a dog", "two people", "a red car", "a slide", "the teacher", "a white bird"
ACTIONS = "on a beach", "at night", "about neural networks", "in the kitchen", "near the water"
QUERIES = [" ".join(parts) for parts in product(SUBJECTS, ACTIONS)]

_SEARCH = """async (text) => {
  await new Promise((rested) => setTimeout(rested, 400));  // as a person would between queries
  const cards = document.getElementById("cards"), start = performance.now();
  document.getElementById("query").value = text;
  await new Promise((filled) => {
    new MutationObserver(filled).observe(cards, { childList: true });
    document.getElementById("form").requestSubmit();
  });
  const inView = [...cards.querySelectorAll("img")].filter((i) => i.y < innerHeight);
  await Promise.all(inView.map((image) => image.decode()));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  const request = performance.getEntriesByType("resource").findLast((r) => /search/.test(r.name));
  return [performance.now() - start, request.duration, cards.children.length];
}"""


def time_queries(url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(url, wait_until="networkidle")
        print(page.inner_text("#status").split(".")[0])
        return np.array([page.evaluate(_SEARCH, text) for text in QUERIES])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--hours", type=float, default=100)
    asked = parser.parse_args()
    if not os.path.exists(asked.folder):
        from search_index import made_up_index

        made_up_index(asked.folder, asked.hours)
    command = [sys.executable, "-m", "vidsift", "serve", asked.folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            on_screen, answered, hits = time_queries(server.stdout.readline().strip()).T
        finally:
            server.terminate()
    print(f"{len(QUERIES)} queries, each with {hits.min():.0f} hits or more")
    for name, times in [("answered", answered), ("on the screen", on_screen)]:
        median, high = np.percentile(times, [50, 90])
        print(f"{name}: median {median:.0f} ms, 90% within {high:.0f}, slowest {times.max():.0f}")


if __name__ == "__main__":
    main()
