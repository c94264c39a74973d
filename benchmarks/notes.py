"""`vidsift notes` beside recognising the sound alone, and beside reading a frame a second.

Usage: python benchmarks/notes.py speed VIDEO
       python benchmarks/notes.py memory VIDEO...
       python benchmarks/notes.py text VIDEO SLIDES.txt

`speed` and `memory` run whole processes with nothing cached, and ignore subtitles. SLIDES.txt holds
what each slide says, with an empty line between slides.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from speech import PEER

import vidsift
from vidsift.system import core_count
from vidsift.words import WHISPER_BASE
from vidsift.words.whisper_files import runnable_folder

SAMPLED_FRAMES = 12  # Reading every second takes many minutes, so it is estimated from these.


def measured(name: str, call: list[str]) -> float:
    with tempfile.TemporaryDirectory() as cache:
        began, environment = time.perf_counter(), os.environ | {"VIDSIFT_CACHE": cache}
        process = subprocess.Popen(
            [sys.executable, *call], stdout=subprocess.DEVNULL, env=environment
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{name} failed")
    cpu, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss >> 10
    print(f"{name}: {seconds:.1f} s, {cpu:.1f} CPU s, {megabytes} MB", flush=True)
    return seconds


def our_notes(video: str) -> float:
    model = str(runnable_folder(WHISPER_BASE))
    call = ["-m", "vidsift", "notes", video, "--subtitles", "none", "--model", model]
    return measured(f"notes of {Path(video).name}", call)


def speed(video: str) -> None:
    from rapidocr import RapidOCR

    ours = our_notes(video)
    peer = ["-c", PEER, video, str(runnable_folder(WHISPER_BASE)), str(core_count()), "1"]
    print(f"ratio: {ours / measured('faster-whisper, greedy', peer):.2f}", flush=True)

    selection = vidsift.select(video, SAMPLED_FRAMES, selector="uniform")
    reader = RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False})
    reader(selection.images[0])
    began = time.perf_counter()
    for image in selection.images:
        reader(image)
    seconds = (time.perf_counter() - began) / SAMPLED_FRAMES * selection.duration
    print(f"rapidocr on a frame a second: about {seconds:.0f} s; ratio {ours / seconds:.2f}")


def memory(*videos: str) -> None:
    for video in videos:
        our_notes(video)


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def text(video: str, slides_file: str) -> None:
    """The interval is 95%, from resampling the slides."""
    notes, cues = vidsift.notes(video), vidsift.transcribe(video).cues
    pages = [words_of(page.text) for page in notes.pages]
    counts = []
    for slide in Path(slides_file).read_text().strip().split("\n\n"):
        true = words_of(slide)
        found = [(true & page).total() for page in pages]
        whole = sum(count >= 0.9 * true.total() for count in found)
        missed = " ".join(true - pages[int(np.argmax(found))])
        print(f"{slide.splitlines()[0]}: on {whole} of {len(pages)} pages; missed: {missed}")
        counts.append((max(found), true.total()))
    read, total = np.array(counts).T
    draws = np.random.default_rng(0).integers(len(read), size=(2000, len(read)))
    low, high = np.percentile(read[draws].sum(1) / total[draws].sum(1), [2.5, 97.5])
    print(f"{read.sum() / total.sum():.1%} ({low:.1%} to {high:.1%}) of {total.sum()} words read")
    said = words_of(" ".join(page.speech for page in notes.pages))
    print(f"all {len(cues)} cues once: {said == words_of(' '.join(cue.text for cue in cues))}")


if __name__ == "__main__":
    {"speed": speed, "memory": memory, "text": text}[sys.argv[1]](*sys.argv[2:])
