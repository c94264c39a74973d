"""Recognition against a video's own subtitles, and beside faster-whisper with the same weights.

Usage: python benchmarks/speech.py errors VIDEO SUBTITLES [ours greedy beam]
       python benchmarks/speech.py timing VIDEO SUBTITLES

`errors` gives each one's word error rate, and the time and memory of its whole process.
`greedy` is faster-whisper in 8 bits with its voice detector, and `beam` has its default search.
`timing` holds each recognised line against the subtitles' times.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time

import numpy as np

import vidsift
from vidsift.system import core_count
from vidsift.words import WHISPER_BASE
from vidsift.words.whisper_files import runnable_folder

PEER = """
import json, sys
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[2], compute_type="int8", cpu_threads=int(sys.argv[3]))
segments, _ = model.transcribe(sys.argv[1], beam_size=int(sys.argv[4]), vad_filter=True)
print(json.dumps({"cues": [{"start": s.start, "end": s.end, "text": s.text} for s in segments]}))
"""


def recognise(name: str, video: str) -> tuple[list[vidsift.Cue], str]:
    """Run in a process of its own, with the model converted and no transcript cached."""
    model = str(runnable_folder(WHISPER_BASE))
    if name == "ours":
        call = ["-m", "vidsift", "transcribe", video, "--json", "--subtitles", "none"]
        call += ["--model", model]
    else:
        call = ["-c", PEER, video, model, str(core_count()), {"greedy": "1", "beam": "5"}[name]]
    with tempfile.TemporaryDirectory() as cache:
        began, environment = time.perf_counter(), os.environ | {"VIDSIFT_CACHE": cache}
        process = subprocess.Popen([sys.executable, *call], stdout=subprocess.PIPE, env=environment)
        output, (_, _, used) = process.stdout.read(), os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    cost = f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss >> 10} MB"
    return [vidsift.Cue(**cue) for cue in json.loads(output)["cues"]], cost


def words_of(text: str) -> list[str]:
    return re.sub(r"[^\w\s\u0900-\u0963]", " ", re.sub("['\u2019]", "", text.lower())).split()


def word_errors(true: list[str], heard: list[str]) -> np.ndarray:
    """Return the edits that the best alignment charges to each true word."""
    steps, others = np.arange(len(heard) + 1), np.array(heard)
    table = [steps]
    for word in true:
        above = table[-1]
        row = np.r_[above[0] + 1, np.minimum(above[1:] + 1, above[:-1] + (others != word))]
        table.append(np.minimum.accumulate(row - steps) + steps)
    errors, i, j = np.zeros(len(true)), len(true), len(heard)
    while i or j:
        before, at = table[i][j], max(0, i - 1)
        if i and j and before == table[i - 1][j - 1] + (true[i - 1] != heard[j - 1]):
            i, j = i - 1, j - 1
        elif i and before == table[i - 1][j] + 1:
            i -= 1
        else:
            j -= 1
        errors[at] += before - table[i][j]
    return errors


def errors(video: str, truth: vidsift.Transcript, *names: str) -> None:
    """Intervals are 95%, from resampling the subtitles' cues."""
    lengths = np.array([len(words_of(cue.text)) for cue in truth.cues])
    owners = np.repeat(np.arange(len(lengths)), lengths)
    draws = np.random.default_rng(0).integers(len(lengths), size=(2000, len(lengths)))

    def rate(by_cue: np.ndarray) -> str:
        low, high = np.percentile(by_cue[draws].sum(1) / lengths[draws].sum(1), [2.5, 97.5])
        return f"{by_cue.sum() / lengths.sum():.1%} ({low:.1%} to {high:.1%})"

    print(f"{lengths.sum()} words in {len(lengths)} cues")
    first = None
    for name in names or ("ours", "greedy", "beam"):
        cues, cost = recognise(name, video)
        heard = words_of(" ".join(cue.text for cue in cues))
        by_cue = np.bincount(owners, word_errors(words_of(truth.text), heard), len(lengths))
        first = by_cue if first is None else first
        print(
            f"{name}: {rate(by_cue)}; the first less this {rate(first - by_cue)}; {cost}",
            flush=True,
        )


def timing(video: str, truth: vidsift.Transcript) -> None:
    """A line may begin inside a subtitle, so each end is held against the nearest whole one."""

    def distance(moment: float) -> float:
        return min(max(cue.start - moment, moment - cue.end, 0) for cue in truth.cues)

    for name in "ours", "greedy":
        cues, _ = recognise(name, video)
        worst = [max(map(distance, np.linspace(cue.start, cue.end, 50))) for cue in cues]
        covered = sum(any(c.overlaps(t.start, t.end) for c in cues) for t in truth.cues)
        print(f"{name}: {sum(off > 2 for off in worst)} of {len(cues)} lines reach over 2 s from")
        print(f"  any speech; {covered} of {len(truth.cues)} subtitles have a line")
        for cue, off in zip(cues, worst, strict=True):
            said = truth.between(cue.start, cue.end).text[:60]
            print(
                f"  {cue.start:6.1f} {cue.end:6.1f} {off:4.1f} s off  {cue.text.strip()}  | {said}"
            )


if __name__ == "__main__":
    job, video, subtitles, *names = sys.argv[1:]
    truth = vidsift.transcribe(video, subtitles=subtitles)
    {"errors": errors, "timing": timing}[job](video, truth, *names)
