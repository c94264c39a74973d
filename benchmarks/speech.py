"""Recognition against true words, beside faster-whisper.

Usage: python benchmarks/speech.py errors VIDEO SUBTITLES [RECOGNISER...]
       python benchmarks/speech.py timing VIDEO SUBTITLES [RECOGNISER...]
       python benchmarks/speech.py languages COMMON_VOICE de,fr,ja [RECOGNISER...]

A recogniser is `ours`, the `src` folder of another version of vidsift, or a size of Whisper, which
faster-whisper then runs in 8 bits, greedily, with its voice detector.
`errors` gives each one's word error rate, and the time and memory of its whole process.
`timing` holds each recognised line against the subtitles' times.
`languages` joins sentences 61 to 80 of each language's validated.tsv, and names no language.
Where $KEEP names a folder, outputs are kept there, and a second run only scores them.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
import wave
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

import vidsift
from vidsift.system import cache_folder, core_count
from vidsift.words.levels import RATE
from vidsift.words.recognisers import full_name
from vidsift.words.whisper_files import runnable_folder

SENTENCES = slice(60, 80)
PEER = """
import json, sys
from faster_whisper import WhisperModel
model = WhisperModel(sys.argv[2], compute_type="int8", cpu_threads=int(sys.argv[3]))
segments, _ = model.transcribe(sys.argv[1], beam_size=int(sys.argv[4]), vad_filter=True)
print(json.dumps({"cues": [{"start": s.start, "end": s.end, "text": s.text} for s in segments]}))
"""


def run(name: str, video: str) -> dict:
    """Run in a process of its own, with the models converted and no transcript stored."""
    call = ["-m", "vidsift", "transcribe", video, "--json", "--subtitles", "none"]
    environment = os.environ | ({"PYTHONPATH": name} if os.path.isdir(name) else {})
    if name != "ours" and not os.path.isdir(name):
        call = ["-c", PEER, video, runnable_folder(full_name(name)), str(core_count()), "1"]
    with tempfile.TemporaryDirectory() as cache:
        Path(cache, "onnx-v1").symlink_to(cache_folder() / "onnx-v1")
        began, environment = time.perf_counter(), environment | {"VIDSIFT_CACHE": cache}
        process = subprocess.Popen([sys.executable, *call], stdout=subprocess.PIPE, env=environment)
        output, (_, _, used) = process.stdout.read(), os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    cost = f"{seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} CPU s, {used.ru_maxrss >> 10} MB"
    return {"cues": json.loads(output)["cues"], "cost": cost}


def recognise(name: str, video: str) -> tuple[list[vidsift.Cue], str]:
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(os.environ.get("KEEP", scratch), f"{Path(video).stem}.{Path(name).name}.json")
        if not kept.exists():
            kept.write_text(json.dumps(run(name, video)))
        result = json.loads(kept.read_text())
    return [vidsift.Cue(**cue) for cue in result["cues"]], result["cost"]


def words_of(text: str, language: str = "") -> list[str]:
    """Without case, punctuation or Arabic's optional vowels. Chinese and Japanese give letters."""
    text = re.sub("['\u2019\u064b-\u0652]", "", unicodedata.normalize("NFKC", text).lower())
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()
    return list("".join(words)) if language[:2] in ("zh", "ja") else words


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


def error_rates(sentences: list[str], cues: list[vidsift.Cue], language: str = "") -> np.ndarray:
    """Return the rate, followed by those of 2,000 resamplings of the sentences."""
    true = [words_of(sentence, language) for sentence in sentences]
    lengths, count = np.array(list(map(len, true))), len(true)
    heard = words_of(" ".join(cue.text for cue in cues), language)
    by_word = word_errors([word for words in true for word in words], heard)
    by_sentence = np.bincount(np.repeat(np.arange(count), lengths), by_word, count)
    random = np.random.default_rng(list(language.encode()))
    draws = np.r_[[np.arange(count)], random.integers(count, size=(2000, count))]
    return 100 * by_sentence[draws].sum(1) / lengths[draws].sum(1)


def with_interval(rates: np.ndarray) -> str:
    low, high = np.percentile(rates[1:], [2.5, 97.5])
    return f"{rates[0]:.1f}% ({low:.1f} to {high:.1f})"


def errors(video: str, subtitles: str, *names: str) -> None:
    sentences, first = (
        [cue.text for cue in vidsift.transcribe(video, subtitles=subtitles).cues],
        None,
    )
    for name in names:
        cues, cost = recognise(name, video)
        rates = error_rates(sentences, cues)
        first = rates if first is None else first
        difference = f"the first less this {with_interval(first - rates)}"
        print(f"{name}: {with_interval(rates)}; {difference}; {cost}", flush=True)


def join_sentences(folder: Path, target: Path) -> list[str]:
    """Write them at an ordinary loudness, half a second apart, and return their words."""
    with (folder / "validated.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[SENTENCES]
    with wave.open(str(target), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for row in rows:
            samples = decode_audio(str(folder / "clips" / row["path"]))
            samples = np.r_[np.clip(samples * 0.07 / samples.std(), -1, 1), np.zeros(RATE // 2)]
            file.writeframes((samples * 32767).astype(np.int16).tobytes())
    return [row["sentence"] for row in rows]


def languages(corpus: str, codes: str, *names: str) -> None:
    rates = defaultdict(list)
    for code in codes.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            sentences = join_sentences(Path(corpus, code), sound := Path(scratch, f"{code}.wav"))
            print(f"{code}: {sound.stat().st_size / 2 / RATE:.0f} s")
            for name in names:
                cues, cost = recognise(name, str(sound))
                rates[name].append(error_rates(sentences, cues, code))
                found = dict(Counter(cue.language for cue in cues if cue.language))
                print(f"  {name}: {with_interval(rates[name][-1])}; {cost}; {found}", flush=True)
    for name in names:
        print(f"mean of {name}: {with_interval(np.mean(rates[name], axis=0))}")


def timing(video: str, subtitles: str, *names: str) -> None:
    """A line may begin inside a subtitle, so each end is held against the nearest whole one."""
    truth = vidsift.transcribe(video, subtitles=subtitles)

    def distance(moment: float) -> float:
        return min(max(cue.start - moment, moment - cue.end, 0) for cue in truth.cues)

    for name in names:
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
    job, source, truth, *names = sys.argv[1:]
    measure = {"errors": errors, "timing": timing, "languages": languages}[job]
    measure(source, truth, *(names or ["ours", "base"]))
